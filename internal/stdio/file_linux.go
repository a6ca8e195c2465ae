package stdio

import (
	"strconv"

	"golang.org/x/sys/unix"
)

const getModes = unix.TCGETS

// reopen returns a non-blocking descriptor for the same pipe or terminal, with a mode of its own.
func reopen(fd int, info *unix.Stat_t) (own int, ok bool) {
	const aliases = 5 // /dev/tty and /dev/ptmx, which stand for another device at each opening
	if kind := info.Mode & unix.S_IFMT; kind == unix.S_IFSOCK || kind == unix.S_IFCHR && unix.Major(info.Rdev) == aliases {
		return 0, false
	}
	flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0) // it was just received
	own, err := unix.Open("/proc/self/fd/"+strconv.Itoa(fd), flags&unix.O_ACCMODE|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	return own, err == nil
}
