package remote

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/words"
)

// Fetch copies a file on the host to content, and returns the mode for the copy: the file's own
// where that can be had, so that a private key does not arrive readable by all. It refuses more than most bytes.
func (h Host) Fetch(ctx context.Context, path string, content io.Writer, most int64) (os.FileMode, error) {
	mode, content := os.FileMode(0o666), fault.LimitFetch(content, most)
	// A login script may print, so the file is what follows a mark.
	marked := &afterMark{mark: []byte(rand.Text()), to: content}
	err := h.transfer(ctx, "read", path,
		func(client *sftp.Client) error {
			marked.mark = nil
			file, err := client.Open(path)
			if err != nil {
				return err
			}
			if info, err := file.Stat(); err == nil && info.Size() > most {
				return fault.LargeFetch(most)
			} else if err == nil {
				mode = info.Mode().Perm() | 0o200
			}
			_, err = file.WriteTo(content)
			return err // the end of the session closes the file, without a round trip
		},
		Command{Line: "printf " + string(marked.mark) + " && cat < " + words.Join(path), Stdout: marked, MaxOutput: most + maxGreeting})
	if err == nil && marked.mark != nil {
		err = fault.New("cannot read %q on %q: the server ran something other than the command", path, h.Route.Name)
	}
	return mode, err
}

// maxGreeting is what a login script may print ahead of a file.
const maxGreeting = 1 << 20

var errNoSFTP = errors.New("the server has no working SFTP")

// transfer uses SFTP or a pipe, as the route says. It turns to the pipe only if SFTP did not start.
func (h Host) transfer(ctx context.Context, verb, path string, bySFTP func(*sftp.Client) error, byPipe Command) error {
	method := h.Route.Session.Transfer
	if method != "piped" && h.Route.Container == nil {
		var explained *fault.Error
		err := h.withSFTP(ctx, bySFTP)
		if err == nil || errors.As(err, &explained) {
			return err
		}
		if method == "sftp" || !errors.Is(err, errNoSFTP) {
			return fault.New("cannot %s %q on %q: %v", verb, path, h.Route.Name, textfile.Reason(err))
		}
	}
	stderr := new(firstBytes)
	byPipe.Stderr = stderr
	status, err := h.Run(ctx, byPipe)
	if err == nil && status != 0 {
		return fault.New("cannot %s %q on %q: exit status %d", verb, path, h.Route.Name, status).
			WithDetail("%s", strings.TrimSpace(string(*stderr)))
	}
	return err
}

func (h Host) withSFTP(ctx context.Context, use func(*sftp.Client) error) error {
	session, err := h.session(ctx, Command{})
	if err != nil {
		return err
	}
	defer session.Close()
	defer context.AfterFunc(ctx, func() { session.Close() })()
	go ssh.DiscardRequests(session.Requests) // both end with the session
	go func() { _, _ = io.Copy(io.Discard, session.Stderr()) }()

	if accepted, err := session.SendRequest("subsystem", true, ssh.Marshal(struct{ Name string }{"sftp"})); err != nil {
		return session.Lost()
	} else if !accepted {
		return errNoSFTP
	}
	client, err := sftp.NewClientPipe(session, session)
	if err != nil {
		return errNoSFTP
	}
	defer func() { go client.Close() }() // which waits for the server's side of the close
	err = use(client)
	if errors.Is(err, sftp.ErrSSHFxConnectionLost) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return session.Lost()
	}
	return err
}

// afterMark passes on what follows the first appearance of a mark, and then sets mark to nil.
type afterMark struct {
	mark, seen []byte
	to         io.Writer
}

func (w *afterMark) Write(data []byte) (int, error) {
	if w.mark == nil {
		return w.to.Write(data)
	}
	w.seen = append(w.seen, data...)
	_, rest, found := bytes.Cut(w.seen, w.mark)
	if !found {
		w.seen = w.seen[max(0, len(w.seen)-len(w.mark)):]
		return len(data), nil
	}
	w.mark = nil
	_, err := w.to.Write(rest)
	return len(data), err
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(data []byte) (int, error) {
	const kept = 1024
	*b = append(*b, data[:min(len(data), kept-len(*b))]...)
	return len(data), nil
}
