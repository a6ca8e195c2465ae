package modules

import (
	"testing"

	"github.com/pinhop/pinhop/internal/value"
)

func TestAssembleJoinsFragmentsFromEitherSide(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		for name, text := range map[string]string{".hidden": "h\n", "-1 *\n": "one\x00", "2": "two\n", "3.bak": "old\n", "sub/4": "deep\n"} {
			b.put(b.project, "parts/"+name, text, 0o644)
		}
		parts := b.project + "/parts"
		b.converges("assemble", "src", parts, "dest", "far", "mode", "600")
		b.converges("assemble", "src", "parts", "remote_src", false, "dest", "near", "mode", "640", "regexp", `^[^3]`, "ignore_hidden", true, "delimiter", `#\t`)
		b.holds(`far 600 "one\x00\nh\ntwo\nold\n"`, `near 640 "one\x00\n#\t\ntwo\n"`)

		b.fails("failed to validate", "assemble", "src", parts, "dest", "near", "validate", "false %s")
		validated := b.converges("assemble", "src", parts, "dest", "near", "regexp", "2", "validate", "cat %s")
		b.same("validation", value.Repr(validated.Value("validation")), `{'rc': 0, 'stdout': 'two\n', 'stderr': ''}`)
		b.fails("does not exist", "assemble", "src", "none", "dest", "far")
		b.declinesFor("delimiter", "assemble", "src", parts, "dest", "far", "delimiter", `\x41`)
	})
}
