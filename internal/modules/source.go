package modules

import (
	"crypto/md5"
	"crypto/sha1"
	"encoding/hex"
	"hash"
	"io"
	"os"
	"strings"

	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

// source is the content that a file is to have: text, a file on the controller, or one on the host.
type source struct {
	text          string
	local, remote string
	size          int64
	sha1          string
	// md5 is known of text or a local file only once that has been sent.
	md5 hash.Hash
}

func hexSum(h hash.Hash) string { return hex.EncodeToString(h.Sum(nil)) }

func textSource(text string) *source {
	sum := sha1.Sum([]byte(text))
	return &source{text: text, size: int64(len(text)), sha1: hex.EncodeToString(sum[:])}
}

// findSource looks on the controller for the src of a module that has remote_src too.
func (c *Call) findSource(src string) (string, error) {
	path, err := c.Controller.Find("files", src)
	if err != nil {
		return "", failf("%w\nIf you are using a module and expect the file to exist on the remote, see the remote_src option", err)
	}
	return path, nil
}

// localSource reads through a file on the controller. Only a vault that is to be opened stays in memory.
func (c *Call) localSource(path string) (*source, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, textfile.Failure(path, err)
	}
	defer file.Close()
	start := make([]byte, 32)
	if n, _ := file.ReadAt(start, 0); c.Args.Flag("decrypt") && value.IsVault(string(start[:n])) { // an error comes again below
		text, err := c.Controller.Read(path)
		return textSource(text), err
	}
	sum := sha1.New()
	size, err := c.drain(sum, file)
	if err != nil {
		return nil, textfile.Failure(path, err)
	}
	return &source{local: path, size: size, sha1: hexSum(sum)}, nil
}

// drain copies all of a reader, unless the task is stopped first.
func (c *Call) drain(to io.Writer, from io.Reader) (size int64, err error) {
	const piece = 64 << 20
	for n := int64(piece); n == piece && err == nil; size += n {
		if n, err = io.Copy(to, io.LimitReader(from, piece)); err == nil {
			err = c.Ctx.Err()
		}
	}
	return size, err
}

// open starts to read text or a local file.
func (s *source) open() (io.ReadCloser, error) {
	if s.local == "" {
		return io.NopCloser(strings.NewReader(s.text)), nil
	}
	file, err := os.Open(s.local)
	if err != nil {
		return nil, textfile.Failure(s.local, err)
	}
	return file, nil
}

// summing returns a reader that leaves the MD5 of what has gone through it.
func (s *source) summing(r io.Reader) io.Reader {
	s.md5 = md5.New()
	return io.TeeReader(r, s.md5)
}

// all returns text or a local file in full.
func (s *source) all() ([]byte, error) {
	r, err := s.open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data := make([]byte, s.size)
	if _, err := io.ReadFull(s.summing(r), data); err != nil {
		return nil, textfile.Failure(s.local, err)
	}
	return data, nil
}
