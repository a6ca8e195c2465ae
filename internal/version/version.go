// Package version says which pinhop this is. It imports nothing else from pinhop.
package version

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
)

// scripts/release sets these, since Go records no commit in a linked work tree.
var release, commit string

// Info is the form of `pinhop version --json`.
type Info struct {
	Version string `json:"version"`
	// Commit is empty if the build has not recorded one, and short if it is known only from the version.
	Commit   string `json:"commit"`
	Modified bool   `json:"modified"` // the work tree differed from the commit
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Own describes the running program.
func Own() Info {
	build, _ := debug.ReadBuildInfo()
	return of(cmp.Or(build, new(debug.BuildInfo)), release, commit)
}

func of(build *debug.BuildInfo, release, commit string) Info {
	info := Info{Version: cmp.Or(release, strings.Trim(build.Main.Version, "()"), "devel"), Commit: commit, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	info.Modified = strings.HasSuffix(info.Version, "dirty")
	for _, setting := range build.Settings {
		if setting.Key == "vcs.revision" {
			info.Commit = cmp.Or(commit, setting.Value)
		}
	}
	if pseudo := regexp.MustCompile(`\d{14}-([0-9a-f]{12})`).FindStringSubmatch(info.Version); pseudo != nil {
		info.Commit = cmp.Or(info.Commit, pseudo[1])
	}
	return info
}

func (i Info) String() string {
	commit := cmp.Or(i.Commit, "not recorded by this build")
	if i.Modified {
		commit += ", with changes"
	}
	return fmt.Sprintf("pinhop %s\ncommit %s\nbuilt with %s for %s\n", i.Version, commit, i.Go, i.Platform)
}
