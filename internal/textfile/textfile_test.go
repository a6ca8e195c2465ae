package textfile

import (
	"os"
	"path/filepath"
	"testing"
)

func TestReadTakesTextAsEditorsSaveIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	for saved, want := range map[string]string{
		"é\nb":                        "é\nb",
		"\xef\xbb\xbfé\r\nb":          "é\nb",
		"é\rb":                        "é\nb",
		"\xff\xfe\xe9\x00\n\x00b\x00": "é\nb",
		"\xfe\xff\x00\xe9\x00\n\x00b": "é\nb",
		"# caf\xe9\na=1 # \xe9":       "# caf?\na=1 # ?",
		"a\ncaf\xe9":                  "name:2: this line is not UTF-8\nhint: save the file as UTF-8",
		"\x7fELF\x00":                 "name: this is not a text file\nhint: save it as UTF-8",
	} {
		if err := Replace(path, []byte(saved)); err != nil {
			t.Fatal(err)
		}
		got, err := Read(path, "name")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q gave %q", saved, got)
		}
	}
	if left, _ := os.ReadDir(filepath.Dir(path)); len(left) != 1 {
		t.Errorf("Replace left %v", left)
	}
}
