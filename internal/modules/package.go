package modules

import "github.com/pinhop/pinhop/internal/argspec"

func init() {
	register(&Module{Name: "package", Open: true, Async: true, run: anyPackage, Spec: argspec.Spec{
		Options: passedOn(aptOptions, argspec.Option{Name: "use"}),
	}})
}

func anyPackage(c *Call) (err error) {
	use := c.Args.Text("use")
	if use == "" || use == "auto" {
		if use, err = c.Run.Setting("ansible_package_use"); err != nil {
			return err
		}
	}
	return manager{fact: "pkg_mgr", names: []string{"apt"}, sign: `grep -qxE 'ID=(debian|ubuntu)' /etc/os-release`, run: apt}.handOver(c, use)
}
