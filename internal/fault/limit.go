package fault

import (
	"fmt"
	"io"
)

// Limit returns a writer that passes on up to most bytes, and meets any more with refusal.
func Limit(to io.Writer, most int64, refusal error) io.Writer {
	return &limited{to, most, func() error { return refusal }}
}

// LimitOutput is Limit for one stream of a command.
func LimitOutput(to io.Writer, most int64) io.Writer {
	return &limited{to, most, func() error {
		return New("the command printed more than %s", Size(most)).
			WithHint("send its output to a file, and fetch that; or raise max_output in pinhop.yaml")
	}}
}

// LimitFetch is Limit for a file that a host sends.
func LimitFetch(to io.Writer, most int64) io.Writer { return Limit(to, most, LargeFetch(most)) }

// LargeFetch returns the refusal of a file with more than most bytes.
func LargeFetch(most int64) error {
	return New("the file on the host is larger than %s", Size(most)).WithHint("raise max_fetch in pinhop.yaml")
}

type limited struct {
	to      io.Writer
	room    int64
	refusal func() error
}

func (l *limited) Write(data []byte) (int, error) {
	if l.room -= int64(len(data)); l.room < 0 {
		return 0, l.refusal()
	}
	return l.to.Write(data)
}

// Size returns a number of bytes in the largest unit that divides it.
func Size(n int64) string {
	units := []string{"bytes", "KiB", "MiB", "GiB", "TiB"}
	for n >= 1024 && n%1024 == 0 && len(units) > 1 {
		n, units = n/1024, units[1:]
	}
	return fmt.Sprint(n, " ", units[0])
}
