package modules

import (
	"fmt"
	"time"
)

// openScratch makes $_work a private folder that ends with the survey. It lies in a folder that is named, or
// else where there is most likely to be room for a large file.
func (s *survey) openScratch(parent string) {
	create := `mktemp -d "${TMPDIR:-/var/tmp}/pinhop-XXXXXX" 2>/dev/null || mktemp -d /tmp/pinhop-XXXXXX`
	if parent != "" {
		create = "mktemp -d " + operand(within(parent, "pinhop-XXXXXX"))
	}
	s.require("_work=$("+create+")", "no temporary folder can be made on the host")
	s.addf(`trap 'rm -rf "$_work"' EXIT; trap 'exit 1' HUP INT PIPE TERM`)
}

// receive puts text or a local file in the scratch folder.
func (s *survey) receive(content *source, name string) {
	s.input = content
	s.require(fmt.Sprintf(`cat >"$_work/%s" && [ "$(stat -c %%s "$_work/%[1]s")" = %d ]`, name, content.size), "a file did not reach the host in full")
}

// keepScratch hands the scratch folder on to the change, if a shell test passes. Whoever plans that must see to dropScratch.
func (s *survey) keepScratch(test string) {
	s.addf(`if %s; then printf '\0note\0scratch\0%%s' "$_work" && trap - EXIT; fi`, test)
}

// dropScratch removes a scratch folder that no commit has, even for a task that was stopped.
func (ch *change) dropScratch() {
	if ch.scratch != "" {
		ch.discard(ch.scratch, 10*time.Second)
		ch.scratch = ""
	}
}
