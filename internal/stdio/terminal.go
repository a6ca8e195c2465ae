package stdio

import (
	"encoding/binary"
	"runtime"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"
)

// Size is a terminal's, in the order of RFC 4254.
type Size struct{ Columns, Rows, Width, Height uint32 }

// Size returns zeros for what is no terminal.
func (f *File) Size() (size Size) {
	f.control(func(fd int) {
		if w, err := unix.IoctlGetWinsize(fd, unix.TIOCGWINSZ); err == nil {
			size = Size{uint32(w.Col), uint32(w.Row), uint32(w.Xpixel), uint32(w.Ypixel)}
		}
	})
	return size
}

// Modes returns a terminal's modes as a pty-req carries them.
func (f *File) Modes() string {
	var encoded []byte
	f.control(func(fd int) {
		if modes, err := unix.IoctlGetTermios(fd, getModes); err == nil {
			encoded = encode(modes)
		}
	})
	return string(encoded) + "\x00"
}

var (
	characters = map[byte]int{
		ssh.VINTR: unix.VINTR, ssh.VQUIT: unix.VQUIT, ssh.VERASE: unix.VERASE, ssh.VKILL: unix.VKILL, ssh.VEOF: unix.VEOF,
		ssh.VEOL: unix.VEOL, ssh.VEOL2: unix.VEOL2, ssh.VSTART: unix.VSTART, ssh.VSTOP: unix.VSTOP, ssh.VSUSP: unix.VSUSP,
		ssh.VREPRINT: unix.VREPRINT, ssh.VWERASE: unix.VWERASE, ssh.VLNEXT: unix.VLNEXT, ssh.VDISCARD: unix.VDISCARD,
	}
	inputFlags = map[byte]uint64{
		ssh.IGNPAR: unix.IGNPAR, ssh.PARMRK: unix.PARMRK, ssh.INPCK: unix.INPCK, ssh.ISTRIP: unix.ISTRIP, ssh.INLCR: unix.INLCR,
		ssh.IGNCR: unix.IGNCR, ssh.ICRNL: unix.ICRNL, ssh.IXON: unix.IXON, ssh.IXANY: unix.IXANY, ssh.IXOFF: unix.IXOFF,
		ssh.IMAXBEL: unix.IMAXBEL, ssh.IUTF8: unix.IUTF8,
	}
	localFlags = map[byte]uint64{
		ssh.ISIG: unix.ISIG, ssh.ICANON: unix.ICANON, ssh.ECHO: unix.ECHO, ssh.ECHOE: unix.ECHOE, ssh.ECHOK: unix.ECHOK,
		ssh.ECHONL: unix.ECHONL, ssh.NOFLSH: unix.NOFLSH, ssh.TOSTOP: unix.TOSTOP, ssh.IEXTEN: unix.IEXTEN,
		ssh.ECHOCTL: unix.ECHOCTL, ssh.ECHOKE: unix.ECHOKE, ssh.PENDIN: unix.PENDIN,
	}
	outputFlags = map[byte]uint64{
		ssh.OPOST: unix.OPOST, ssh.ONLCR: unix.ONLCR, ssh.OCRNL: unix.OCRNL, ssh.ONOCR: unix.ONOCR, ssh.ONLRET: unix.ONLRET,
	}
)

func encode(modes *unix.Termios) (encoded []byte) {
	const disabled = 255 // on the wire, and on macOS; Linux has zero
	add := func(opcode byte, setting uint32) {
		encoded = binary.BigEndian.AppendUint32(append(encoded, opcode), setting)
	}
	for opcode, index := range characters {
		if c := modes.Cc[index]; c == 0 && runtime.GOOS == "linux" {
			add(opcode, disabled)
		} else {
			add(opcode, uint32(c))
		}
	}
	addFlags := func(set uint64, flags map[byte]uint64) {
		for opcode, bit := range flags {
			add(opcode, uint32(min(set&bit, 1)))
		}
	}
	addFlags(uint64(modes.Iflag), inputFlags)
	addFlags(uint64(modes.Lflag), localFlags)
	addFlags(uint64(modes.Oflag), outputFlags)
	return encoded
}
