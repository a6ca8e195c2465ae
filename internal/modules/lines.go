package modules

import (
	"strings"
	"unicode/utf8"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/value"
)

// AddLines gives a result stdout_lines and stderr_lines, where it has the text but not the lines.
func AddLines(result *value.Map) error {
	for _, stream := range []string{"stdout", "stderr"} {
		if text, ok := result.Value(stream).(string); ok && result.Value(stream+"_lines") == nil {
			lines := splitLines(text)
			if lines == nil {
				result.Put(stream, "")
				return fault.New("the command printed more than %d lines", value.MaxItems).WithHint("send its output to a file, and fetch that")
			}
			result.Put(stream+"_lines", lines)
		}
	}
	return nil
}

// splitLines is Python's splitlines. It returns nil if there are too many.
func splitLines(text string) *value.List {
	lines := new(value.List)
	for text != "" {
		if len(lines.Items) == value.MaxItems {
			return nil
		}
		end := strings.IndexAny(text, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029")
		if end < 0 {
			lines.Items = append(lines.Items, text)
			break
		}
		lines.Items, text = append(lines.Items, text[:end]), text[end:]
		if strings.HasPrefix(text, "\r\n") {
			text = text[1:]
		}
		_, size := utf8.DecodeRuneInString(text)
		text = text[size:]
	}
	return lines
}
