// Package textfile reads text as editors save it, replaces files whole, and keeps other users out of their folders.
// It may import fault.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/lazyregexp"
)

// MaxSize is the most that is read of a file, or of what a program prints.
const MaxSize = 256 << 20

// Read returns the file at path as UTF-8 with "\n" line ends. Errors call the file name.
func Read(path, name string) (string, error) {
	data, err := Bytes(path)
	if err != nil {
		return "", Failure(name, err)
	}
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		data = fromUTF16(data, binary.LittleEndian)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		data = fromUTF16(data, binary.BigEndian)
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return "", fault.At(name, "this is not a text file").WithHint("save it as UTF-8")
	}
	text := strings.TrimPrefix(string(data), "\ufeff")
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	if utf8.ValidString(text) {
		return text, nil
	}
	for i, line := range strings.Split(text, "\n") { // an accent of another encoding does no harm in a comment
		if !utf8.ValidString(comment().ReplaceAllString(line, "")) {
			return "", fault.At(fmt.Sprint(name, ":", i+1), "this line is not UTF-8").WithHint("save the file as UTF-8")
		}
	}
	return strings.ToValidUTF8(text, "?"), nil
}

var comment = lazyregexp.New(`^\s*[#;].*|\s#[^'"]*$`)

// Bytes returns a file as it is, up to MaxSize.
func Bytes(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if len(data) > MaxSize {
		return nil, errors.New("the file is larger than 256 MiB")
	}
	return data, err
}

func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return []byte(string(utf16.Decode(units)))
}

// Reason strips the operation and path from a file error, for messages that name the file already.
func Reason(err error) error {
	var pathError *fs.PathError
	for errors.As(err, &pathError) {
		err = pathError.Err
	}
	return err
}

// Failure returns a file error as a message about name.
func Failure(name string, err error) *fault.Error { return fault.At(name, "%v", Reason(err)) }

// Replace gives path this content and mode 0600. A reader sees the old file or the new, never a part.
func Replace(path string, data []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
