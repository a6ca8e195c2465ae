package remote

import (
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestFetchedFileIsWhatFollowsTheMarkHoweverItIsCut(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		content := rapid.StringMatching(`(MARK|MA|x|\n)*`).Draw(t, "content")
		stream := rapid.StringMatching(`(MA|welcome\n)*`).Draw(t, "banner") + "MARK" + content
		var got strings.Builder
		w := &afterMark{mark: []byte("MARK"), to: &got}
		for stream != "" {
			n := rapid.IntRange(1, len(stream)).Draw(t, "cut")
			if _, err := w.Write([]byte(stream[:n])); err != nil {
				t.Fatal(err)
			}
			stream = stream[n:]
		}
		if got.String() != content || w.mark != nil {
			t.Fatalf("got %q", &got)
		}
	})
}
