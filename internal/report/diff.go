package report

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/pinhop/pinhop/internal/value"
)

// diffs prints what a module has put under "diff": a map, or a list of them.
func (t *Text) diffs(written any) {
	var lines []string
	for _, item := range value.AsList(written) {
		diff, _ := item.(*value.Map)
		for _, side := range [][2]string{{"dst", "destination"}, {"src", "source"}} {
			if diff.Value(side[0]+"_binary") != nil {
				lines = append(lines, "diff skipped: "+side[1]+" file appears to be binary")
			}
			if limit := diff.Value(side[0] + "_larger"); limit != nil {
				lines = append(lines, fmt.Sprint("diff skipped: ", side[1], " file size is greater than ", limit))
			}
		}
		lines = append(lines, t.unified(diff)...)
		if prepared, ok := value.Text(diff.Value("prepared")); ok {
			lines = append(lines, strings.TrimSuffix(prepared, "\n"))
		}
	}
	for _, line := range lines {
		t.print(t.Out, map[string]colour{"+": green, "-": red, "@": cyan}[line[:min(1, len(line))]], line)
	}
}

func (t *Text) unified(diff *value.Map) []string {
	var texts, titles [2]string
	for i, side := range []string{"before", "after"} {
		e, given := diff.Get(side)
		if _, isMap := e.Value.(*value.Map); !given {
			return nil
		} else if isMap {
			texts[i] = string(value.JSON{Lines: true, Indent: "    ", SortKeys: true, ASCII: true}.Append(nil, e.Value)) + "\n"
		} else if e.Value != nil {
			texts[i] = value.Str(e.Value)
		}
		if titles[i] = side; diff.Value(side+"_header") != nil {
			titles[i] += ": " + value.Str(diff.Value(side+"_header"))
		}
	}
	text, _ := udiff.ToUnified(titles[0], titles[1], texts[0], udiff.Lines(texts[0], texts[1]), t.DiffContext) // the edits are its own
	if text == "" {
		return nil
	}
	return strings.Split(text, "\n")
}
