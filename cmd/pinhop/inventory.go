package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/listing"
	"github.com/pinhop/pinhop/internal/prompt"
	"github.com/pinhop/pinhop/internal/value"
)

type inventoryFlags struct {
	list, graph, why         bool
	asYAML, asJSON, vars     bool
	export                   bool
	host, limit, playbookDir string
}

func inventoryCommand() *cobra.Command {
	var f inventoryFlags
	cmd := &cobra.Command{
		Use:   "inventory --list | --graph [GROUP] | --host NAME | --why HOST VARIABLE",
		Short: "Show the inventory as ansible-inventory does, or where a variable comes from",
		Example: `  pinhop inventory -i hosts --list --yaml
  pinhop inventory -i hosts --why db ansible_user
  pinhop inventory diff staging production`,
		Args: func(cmd *cobra.Command, args []string) error {
			if err := cmd.ValidateFlagGroups(); err != nil {
				return err
			} else if f.why {
				return takes(2, 2)(cmd, args)
			} else if f.graph {
				return takes(0, 1)(cmd, args)
			}
			return takes(0, 0)(cmd, args)
		},
		ValidArgsFunction: first(func(cmd *cobra.Command, args []string, word string) ([]string, cobra.ShellCompDirective) {
			if f.why {
				return hostNames(cmd, args, word)
			} else if f.graph {
				return groupNames(cmd, args, word)
			}
			return cobra.NoFileCompletions(cmd, args, word)
		}),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := configOf(cmd)
			if err != nil {
				return err
			}
			view, err := openInventory(cmd, inventory.NewReader(), cfg, inventory.Options{PlaybookDir: f.playbookDir})
			if err != nil {
				return err
			}
			defer warnAbout(view)
			setting, _ := cfg.Ansible.Lookup("ANSIBLE_INVENTORY_EXPORT", "inventory.export")
			export, _ := value.Bool(setting.Value)
			return f.show(&listing.Views{View: view, Export: f.export || export}, args)
		},
	}
	addInventoryFlag(cmd)
	addVaultFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.list, "list", false, "print all groups, hosts and variables")
	flags.BoolVar(&f.graph, "graph", false, "print the tree of groups and hosts")
	flags.StringVar(&f.host, "host", "", "print the variables of the host `NAME`")
	flags.BoolVar(&f.why, "why", false, "list every definition of a host's variable, and show which wins")
	flags.BoolVarP(&f.asYAML, "yaml", "y", false, "print YAML, with --list or --host")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON, with --why too")
	flags.BoolVar(&f.vars, "vars", false, "add variables to --graph")
	flags.BoolVar(&f.export, "export", false, "leave variables with the groups that define them")
	flags.StringVarP(&f.limit, "limit", "l", "", "keep to the hosts of `PATTERN`")
	flags.StringVar(&f.playbookDir, "playbook-dir", "", "take further group_vars and host_vars from `FOLDER` (default: this one)")
	cmd.MarkFlagsOneRequired("list", "graph", "host", "why")
	for _, exclusive := range [][]string{{"list", "graph", "host", "why"}, {"yaml", "json", "graph"}, {"yaml", "why"}, {"export", "why"}, {"limit", "why"}} {
		cmd.MarkFlagsMutuallyExclusive(exclusive...)
	}
	cmd.AddCommand(diffCommand())
	return cmd
}

var errNoInventory = fault.New("there is no inventory").WithHint("name one with -i, or with inventory: in pinhop.yaml")

func openInventory(cmd *cobra.Command, reader *inventory.Reader, cfg *config.Config, options inventory.Options) (*inventory.View, error) {
	if len(cfg.Inventories) == 0 {
		return nil, errNoInventory
	}
	options.Ask, options.Fresh = prompt.Person{Caller: cfg.Caller}.Ask, true
	return reader.Open(cmd.Context(), cfg, options)
}

func warnAbout(view *inventory.View) {
	for _, warning := range view.Warnings() {
		warn(warning.Error())
	}
}

func (f *inventoryFlags) show(views *listing.Views, args []string) (err error) {
	if f.limit != "" {
		unmatched, err := views.Limit(f.limit)
		if err != nil {
			return err
		}
		for _, term := range unmatched {
			warn(fmt.Sprintf("%q matches no host or group", term))
		}
	}
	var data *value.Map
	switch {
	case f.why:
		why, err := listing.Explain(views.View, args[0], args[1])
		if err != nil {
			return err
		}
		return report(why, f.asJSON)
	case f.graph:
		graph, err := views.Graph(append(args, "all")[0], f.vars)
		if err == nil {
			_, err = fmt.Print(graph)
		}
		return err
	case f.list && f.asYAML:
		data, err = views.Tree()
	case f.list:
		data, err = views.List()
	default:
		data, err = views.One(f.host)
	}
	if err == nil && f.asYAML {
		_, err = os.Stdout.Write(value.YAML{}.Append(nil, data))
	} else if err == nil {
		_, err = os.Stdout.Write(append(value.JSON{Lines: true, Indent: "    ", SortKeys: true, Marks: true}.Append(nil, data), '\n'))
	}
	return err
}
