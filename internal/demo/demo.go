// Package demo runs a delegated rolling update on embedded hosts, through a real daemon of its own,
// and reports from the hosts' files where each step ran. It may import proxy and fleet.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/miekg/dns"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/proxy"
	"github.com/pinhop/pinhop/resolver"
)

type step struct{ task, host, delegate string }

func rollingUpdate() []step {
	var steps []step
	for _, web := range []string{"web1", "web2"} {
		steps = append(steps,
			step{"drain", web, "lb1"}, step{"drain", web, "lb2"}, step{"update", web, web},
			step{"restore", web, "lb1"}, step{"restore", web, "lb2"})
	}
	return steps
}

// Run plays the demo and cleans up. It returns an error if anything ran where it should not.
func Run(ctx context.Context, out io.Writer) (err error) {
	s := new(stage)
	defer func() { err = errors.Join(err, s.strike()) }()
	if err := s.build(); err != nil {
		return err
	}
	client := &proxy.Client{Caller: s.caller()}
	defer func() {
		_, stopErr := client.Stop(context.WithoutCancel(ctx))
		err = errors.Join(err, stopErr)
	}()

	fmt.Fprintln(out, "Two web hosts and two balancers are running behind a bastion, on loopback, each with its own key.")
	if err := s.showAddresses(ctx, out); err != nil {
		return err
	}
	if err := s.update(ctx, client, out); err != nil {
		return err
	}
	if err := s.refusal(ctx, client, out); err != nil {
		return err
	}
	fmt.Fprintln(out, "\nThe hosts, their daemon and their files go with this demo. For your own fleet:\n  pinhop wrap -- ansible-playbook -i hosts site.yml")
	return nil
}

func (s *stage) showAddresses(ctx context.Context, out io.Writer) error {
	cfg, err := config.Load(s.caller())
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "DNS is wrong about both balancers:")
	for _, name := range []string{"lb1", "lb2"} {
		reply, err := dns.ExchangeContext(ctx, new(dns.Msg).SetQuestion(name+".", dns.TypeA), s.dns.Place)
		if err != nil {
			return err
		}
		route, err := resolver.New().Resolve(ctx, cfg, resolver.Request{Name: name})
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "  %s   DNS says %s; pinhop takes %s, from %s\n", name,
			dns.Field(reply.Answer[0], 1), route.Target.Addresses[0], route.Target.From["address"])
	}
	return nil
}

func (s *stage) update(ctx context.Context, client *proxy.Client, out io.Writer) error {
	fmt.Fprintln(out, "\nA rolling update. Each command leaves a mark, and \"ran on\" is where that was found.")
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "  TASK\tMEANT FOR\tRAN ON\tAS")
	steps, misplaced := rollingUpdate(), 0
	for n, step := range steps {
		mark := fmt.Sprint("mark-", n)
		if err := leave(ctx, client, mark, step); err != nil {
			return err
		}
		hosts, user := s.find(mark)
		if hosts != step.delegate {
			misplaced++
		}
		fmt.Fprintf(table, "  %s %s\t%s\t%s\t%s\n", step.task, step.host, step.delegate, hosts, user)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintf(out, "%d of %d commands ran where they were meant to. Logins to the bastion: %d.\n",
		len(steps)-misplaced, len(steps), s.hosts[0].Logins())
	if misplaced > 0 {
		return errors.New("work ran on the wrong host")
	}
	return nil
}

func (s *stage) refusal(ctx context.Context, client *proxy.Client, out io.Writer) error {
	stale := step{"drain", "web1", "lb1.old.example"}
	fmt.Fprintf(out, "\nOne more task is delegated to %q, which looks like lb1 but resolves elsewhere:\n", stale.delegate)
	refusal := leave(ctx, client, "stale", stale)
	if hosts, _ := s.find("stale"); ctx.Err() != nil || refusal == nil || hosts != "" {
		return errors.Join(ctx.Err(), errors.New("the task was not refused"))
	}
	fmt.Fprintf(out, "  pinhop: %s\nIt ran nowhere.\n", strings.ReplaceAll(refusal.Error(), "\n", "\n  "))
	return nil
}

func leave(ctx context.Context, client *proxy.Client, mark string, s step) error {
	status, err := client.Run(ctx, proxy.Command{Name: s.delegate, DelegatedBy: s.host, Line: `echo "$USER" > ` + mark})
	if err == nil && status != 0 {
		return fmt.Errorf("a command on %q ended with the status %d", s.delegate, status)
	}
	return err
}

// find returns the hosts that hold a mark, and who left it.
func (s *stage) find(mark string) (hosts, user string) {
	var names []string
	for _, host := range s.hosts {
		if text, err := os.ReadFile(filepath.Join(host.Dir, mark)); err == nil {
			names, user = append(names, host.Name), strings.TrimSpace(string(text))
		}
	}
	return strings.Join(names, ", "), user
}
