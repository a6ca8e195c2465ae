package pool

import "golang.org/x/sys/unix"

// acknowledge has the system confirm at once what a socket has received. The setting does not last.
func acknowledge(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) }
