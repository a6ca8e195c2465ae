package peer

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

func owner(fd int) (uid int, err error) {
	credentials, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, err
	}
	return int(credentials.Uid), nil
}

func connector(fd int) (pid int, err error) {
	credentials, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, err
	}
	if credentials.Pid == 0 {
		return 0, errors.New("it is in another process namespace")
	}
	return int(credentials.Pid), nil
}

func (p *Process) read() error {
	folder := fmt.Sprintf("/proc/%d/", p.PID)
	program, programErr := os.Readlink(folder + "exe")
	dir, dirErr := os.Readlink(folder + "cwd")
	args, argsErr := os.ReadFile(folder + "cmdline")
	env, envErr := os.ReadFile(folder + "environ")
	p.Program, p.Args = strings.TrimSuffix(program, " (deleted)"), split(args)
	p.Caller.Dir, p.Caller.Env = dir, split(env)
	for _, err := range []error{envErr, dirErr, argsErr, programErr} {
		if err != nil {
			return err
		}
	}
	return nil
}

func split(list []byte) []string {
	if len(list) == 0 {
		return []string{}
	}
	return strings.Split(strings.TrimSuffix(string(list), "\x00"), "\x00")
}

func statusOf(pid int) (s status, err error) {
	line, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return s, err
	}
	var state string
	var group, session, foreground int
	_, err = fmt.Sscan(string(line[bytes.LastIndexByte(line, ')')+1:]), &state, &s.parent, &group, &session, &s.terminal, &foreground)
	s.background = group != foreground
	return s, err
}

func terminalPath(device uint64) string {
	const console, pseudo = 4, 136
	switch major, minor := unix.Major(device), unix.Minor(device); {
	case major == pseudo:
		return fmt.Sprint("/dev/pts/", minor)
	case major == console && minor < 64:
		return fmt.Sprint("/dev/tty", minor)
	default:
		return fmt.Sprintf("/dev/char/%d:%d", major, minor)
	}
}

func device(info *unix.Stat_t) uint64 { return info.Rdev }
