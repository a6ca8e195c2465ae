// Package demo plays examples/rolling-update on embedded hosts, through a real daemon of its own, and
// reports from the hosts' files where its work ran.
// It may import examples, fleet, engine, proxy, resolver and config.
package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/miekg/dns"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/engine"
	"github.com/pinhop/pinhop/internal/fleet"
	"github.com/pinhop/pinhop/proxy"
	"github.com/pinhop/pinhop/resolver"
)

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
	if err := s.update(ctx, out); err != nil {
		return err
	}
	if err := s.refusal(ctx, out); err != nil {
		return err
	}
	fmt.Fprintln(out, "\nThe hosts, their daemon and their files go with this demo. For your own fleet:\n  pinhop play -i hosts site.yml\n  pinhop wrap -- ansible-playbook -i hosts site.yml")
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

// play returns the exit status of a playbook of the project.
func (s *stage) play(ctx context.Context, playbook string, out io.Writer) (int, error) {
	cfg, err := config.Load(s.caller())
	if err != nil {
		return 0, err
	}
	return engine.Run(ctx, cfg, engine.Options{Playbooks: []string{playbook}, Stdout: out, Stderr: out}), ctx.Err()
}

// held returns the lines of a file on a host, on one line.
func held(host *fleet.Host, name string) string {
	text, _ := os.ReadFile(filepath.Join(host.Dir, name)) // one that is missing holds nothing
	return strings.ReplaceAll(strings.TrimSpace(string(text)), "\n", "; ")
}

func (s *stage) update(ctx context.Context, out io.Writer) error {
	fmt.Fprintln(out, "\n$ pinhop play site.yml    # examples/rolling-update")
	if status, err := s.play(ctx, "site.yml", out); err != nil || status != 0 {
		return errors.Join(err, fmt.Errorf("the update ended with the status %d", status))
	}
	var history []string
	for _, change := range []string{"web1 drained", "web1 serving", "web2 drained", "web2 serving"} {
		history = append(history, change+", by haproxy")
	}
	due := map[string][2]string{"deploy": {"2.0", ""}, "haproxy": {"", strings.Join(history, "; ")}} // by the host's user

	fmt.Fprintln(out, "What the hosts hold now:")
	table, misplaced := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0), 0
	fmt.Fprintln(table, "  HOST\tRELEASE\tHISTORY")
	for i, host := range s.hosts {
		found := [2]string{held(host, "app/running"), held(host, "balancer/history")}
		if found != due[cast[i].user] {
			misplaced++
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\n", host.Name, cmp.Or(found[0], "-"), cmp.Or(strings.ReplaceAll(found[1], ", by haproxy", ""), "-"))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintf(out, "%d of %d hosts hold just what was meant for them. Logins to the bastion: %d.\n", len(s.hosts)-misplaced, len(s.hosts), s.hosts[0].Logins())
	if misplaced > 0 {
		return errors.New("work ran on the wrong host")
	}
	return nil
}

func (s *stage) refusal(ctx context.Context, out io.Writer) error {
	const stale = "lb1.old.example"
	fmt.Fprintf(out, "\nOne more task is delegated to %q, which looks like lb1 but resolves elsewhere:\n", stale)
	if err := s.write("stale.yml", "- {hosts: web1, gather_facts: false, tasks: [{shell: echo ran > stale, delegate_to: %s}]}", stale); err != nil {
		return err
	}
	status, err := s.play(ctx, "stale.yml", out)
	if err != nil || status == 0 || slices.ContainsFunc(s.hosts, func(host *fleet.Host) bool { return held(host, "stale") != "" }) {
		return errors.Join(err, errors.New("the task was not refused"))
	}
	fmt.Fprintln(out, "It ran nowhere.")
	return nil
}
