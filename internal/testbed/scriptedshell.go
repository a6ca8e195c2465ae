package testbed

import (
	"io"
	"regexp"
	"strings"
)

// ScriptedShell is a shell.Process on a mock host that runs nothing. It meets each request with the next of
// its answers, in which "§" stands for the request's mark, and then ends.
type ScriptedShell struct {
	Answers []string
	// Endless, if set, is sent for ever once the answers are used up.
	Endless string
	// New says that it has still to start, for which it takes the first answer.
	New bool
	// Sent counts the bytes that it has sent.
	Sent int

	marks   chan string
	pending []string
}

var markInRequest = regexp.MustCompile(`echo "(\w{8})""(\w{18}) |^(\w{26}) \d+\n`)

// Open readies the shell for the command line that starts it.
func (s *ScriptedShell) Open(line string) *ScriptedShell {
	s.marks, s.pending = make(chan string, 1), nil
	if s.New {
		_, _ = io.WriteString(s, line) // which cannot fail
	}
	return s
}

func (s *ScriptedShell) Write(data []byte) (int, error) {
	if found := markInRequest.FindStringSubmatch(string(data)); found != nil {
		select {
		case s.marks <- strings.Join(found[1:], ""):
		default:
		}
	}
	return len(data), nil
}

// Receive sends an answer in pieces, which "¦" divides. One that starts with "2>" goes to stderr.
func (s *ScriptedShell) Receive() (data []byte, stderr bool, err error) {
	select {
	case mark := <-s.marks:
		if len(s.Answers) > 0 {
			s.pending, s.Answers = strings.Split(strings.ReplaceAll(s.Answers[0], "§", mark), "¦"), s.Answers[1:]
		}
	default:
	}
	piece := s.Endless
	if len(s.pending) > 0 {
		piece, s.pending = s.pending[0], s.pending[1:]
	} else if piece == "" {
		return nil, false, io.EOF
	}
	piece, stderr = strings.CutPrefix(piece, "2>")
	s.Sent += len(piece)
	return []byte(piece), stderr, nil
}

// Note is that of a shell that has been used before, unless it is New.
func (s *ScriptedShell) Note() []byte {
	if s.New {
		return nil
	}
	return []byte("0\x00false\x00false\x00\x00\x00HOME=/home/me")
}

// Park does nothing.
func (*ScriptedShell) Park([]byte) {}

// Status is zero.
func (*ScriptedShell) Status() int { return 0 }

// Close does nothing.
func (*ScriptedShell) Close() error { return nil }
