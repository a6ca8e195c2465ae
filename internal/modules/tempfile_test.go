package modules

import (
	"regexp"
	"testing"
)

func TestTempfileIsPrivate(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		made := b.runIn(1, "tempfile", "path", b.host, "prefix", "-a $b", "suffix", ".x").Value("path").(string)
		b.holds(baseOf(made) + ` 600 ""`)
		b.same(made, regexp.MustCompile(`/-a \$b\w{8}\.x$`).MatchString(made), true)

		made = b.runIn(1, "tempfile", "state", "directory").Value("path").(string)
		b.same("TMPDIR", b.listing(b.temp), baseOf(made)+"/ 700\n")
		b.fails("No such file or directory", "tempfile", "path", b.host+"/none")
		b.declinesFor("slash", "tempfile", "prefix", "../a")
	})
}
