package resolver

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
)

// physical is step five. For a container it returns how to enter it and the host to log in to; for
// any other host, that host.
func (j *job) physical(s *subject) (*Container, *subject, error) {
	name, host, err := s.containerOn()
	if err != nil || name.Value == "" {
		return nil, s, err
	}
	if j.req.Purpose == ForTunnel {
		return nil, nil, fault.At(name.Source, "%q is a container on %q, and a tunnel cannot enter it", s.name, host.Value).
			WithHint("use the block that `pinhop ssh-config` prints")
	}
	listed := s.vars.within(Listed)
	tech, techErr := listed.get("container_tech")
	user, userErr := s.vars.get("container_user")
	address, addressErr := listed.get("physical_host_addr")
	sudo, sudoErr := listed.get("pinhop_container_sudo")
	if err := cmp.Or(techErr, userErr, addressErr, sudoErr); err != nil {
		return nil, nil, err
	}
	if !slices.Contains([]string{"", "lxc", "docker", "podman"}, tech.Value) {
		return nil, nil, fault.At(tech.Source, "container_tech: pinhop can enter lxc, docker and podman containers, not %q", tech.Value)
	}
	for _, v := range []Var{name, user} {
		if strings.HasPrefix(v.Value, "-") {
			return nil, nil, fault.At(v.Source, "%s: %q would pass for an option", v.Name, v.Value)
		}
	}
	container := &Container{Name: name.Value, User: cmp.Or(j.req.User, user.Value, "root"), Tech: cmp.Or(tech.Value, "lxc")}
	// Under sudo, the name of a rootless engine's container could mean another, so that is never tried unasked.
	if container.Sudo = container.Tech == "lxc"; sudo.Value != "" {
		if container.Sudo, err = sudo.truth(); err != nil {
			return nil, nil, err
		}
	}
	j.route.From["container"] = name.Source

	metal, err := j.physicalHost(host)
	if err != nil {
		return nil, nil, err
	}
	// An address from the play or the task was meant for the container, never for the host under it.
	metal.vars = slices.DeleteFunc(metal.vars, func(v Var) bool {
		return slices.Contains(hostVars, v.Name) && (address.Value != "" || v.Scope == Shared || v.Scope == OnTask)
	})
	if address.Value != "" {
		address.Name = "ansible_host"
		metal.vars = append(metal.vars, address)
	}
	j.req.User = ""
	return container, metal, nil
}

// containerOn returns the definitions of container_name and physical_host, or zeros if the host is
// not a container. Bare-metal hosts often have both set, so their presence proves nothing.
func (s *subject) containerOn() (name, host Var, err error) {
	listed := s.vars.within(Listed)
	_, hasName := listed.pick("container_name")
	if _, hasHost := listed.pick("physical_host"); !hasName || !hasHost {
		return Var{}, Var{}, nil
	}
	name, nameErr := listed.get("container_name")
	host, hostErr := listed.get("physical_host")
	address, addressErr := listed.get(hostVars...)
	if err := cmp.Or(nameErr, hostErr, addressErr); err != nil || host.Value == "" ||
		name.Value == host.Value || name.Value == address.Value {
		return Var{}, Var{}, err
	}
	return name, host, nil
}

func (j *job) physicalHost(host Var) (*subject, error) {
	apart := *j
	apart.req = Request{Name: host.Value, Purpose: j.req.Purpose}
	metal, err := apart.identify()
	if err != nil {
		return nil, err
	}
	connection, err := metal.vars.own().get("ansible_connection")
	if err != nil {
		return nil, err
	}
	if !meansSSH(connection.Value) {
		return nil, fault.At(host.Source, "the physical host %q has the connection type %q; pinhop enters containers over SSH only",
			metal.name, connection.Value)
	}
	if nested, _, err := metal.containerOn(); err != nil {
		return nil, err
	} else if nested.Value != "" {
		return nil, fault.At(host.Source, "the physical host %q is itself a container", metal.name)
	}
	return metal, nil
}
