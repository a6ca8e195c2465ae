package modules

import (
	"fmt"
	"testing"
)

func TestFetchTakesOneRoundTrip(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		b.put(b.project, "file", "old", 0o640)
		for _, text := range []string{"\x00\xff", ""} {
			b.put(b.host, "sub/file", text, 0o600)
			for _, changed := range []bool{true, false} {
				b.same("changed", b.run("fetch", "src", "sub/file", "dest", "./", "flat", true).Value("changed"), changed)
				b.same("round trips", b.trips.Swap(0), int64(1))
				b.same("the controller", b.listing(b.project), fmt.Sprintf("file 640 %q\n", text))
			}
		}
	})
}

func TestAFailedFetchWritesNothing(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		b.put(b.project, "got/web/file", "old", 0o644)
		b.put(b.host, "file", "new", 0o644)
		before := b.listing(b.project)
		b.env = []string{"HOME=/../.."}
		for _, src := range []string{"../file", "/../file", "a/../../file", "~/file"} {
			b.fails("directory traversal", "fetch", "src", src, "dest", "got")
		}
		b.fails("directory traversal", "fetch", "src", "a/..", "dest", "got/", "flat", true)
		b.fails("does not exist", "fetch", "src", "no/file", "dest", "got")
		b.tamper = rewriting(`cat "$_file"`, "echo other")
		b.fails("checksum mismatch", "fetch", "src", "file", "dest", "got")
		b.tamper = rewriting(`cat "$_file"`, "{ printf n; false; }")
		b.fails("cannot read file", "fetch", "src", "file", "dest", "got", "validate_checksum", false)
		b.same("the controller", b.listing(b.project), before)
	})
}
