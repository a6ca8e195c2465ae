package stdio

import "golang.org/x/sys/unix"

const getModes = unix.TIOCGETA

// reopen cannot be done here: opening /dev/fd/N only duplicates the descriptor.
func reopen(int, *unix.Stat_t) (own int, ok bool) { return 0, false }
