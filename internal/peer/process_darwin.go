package peer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func owner(fd int) (uid int, err error) {
	credentials, err := unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return 0, err
	}
	return int(credentials.Uid), nil
}

func connector(fd int) (pid int, err error) {
	return unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
}

// read takes apart kern.procargs2: the number of arguments, the program, padding, the arguments, and
// the environment up to an empty entry.
func (p *Process) read() error {
	data, err := unix.SysctlRaw("kern.procargs2", p.PID)
	if err != nil {
		return err
	}
	hidden := errors.New("the system hides its arguments or its environment")
	if len(data) < 4 {
		return hidden
	}
	count := int(binary.NativeEndian.Uint32(data))
	program, rest, _ := strings.Cut(string(data[4:]), "\x00")
	entries := append(strings.Split(strings.TrimLeft(rest, "\x00"), "\x00"), "")
	if count >= len(entries) || entries[count] == "" {
		return hidden
	}
	env := entries[count:]
	p.Program, p.Args, p.Caller.Env = program, entries[:count], env[:slices.Index(env, "")]
	p.Caller.Dir, err = folderOf(p.PID)
	return err
}

// folderOf is proc_pidinfo with PROC_PIDVNODEPATHINFO, for which Go has no wrapper.
func folderOf(pid int) (string, error) {
	const pidInfo, vnodePathInfo = 2, 9
	var info struct {
		current, root struct {
			vnode [152]byte
			path  [1024]byte
		}
	}
	_, _, errno := syscall.Syscall6(syscall.SYS_PROC_INFO, pidInfo, uintptr(pid), vnodePathInfo, 0, uintptr(unsafe.Pointer(&info)), unsafe.Sizeof(info))
	if errno != 0 {
		return "", errno
	}
	return unix.ByteSliceToString(info.current.path[:]), nil
}

func statusOf(pid int) (s status, err error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return s, err
	}
	s.parent, s.background = int(info.Eproc.Ppid), info.Eproc.Pgid != info.Eproc.Tpgid
	if info.Eproc.Tdev != -1 {
		s.terminal = uint64(info.Eproc.Tdev)
	}
	return s, nil
}

func terminalPath(device uint64) string { return fmt.Sprintf("/dev/ttys%03d", unix.Minor(device)) }

func device(info *unix.Stat_t) uint64 { return uint64(info.Rdev) }
