package version

import (
	"runtime/debug"
	"testing"
)

func TestEachKindOfBuildSaysWhatItKnows(t *testing.T) {
	const full = "2d0dae9aaaaabbbbbbbbbbccccccccccdddddddd"
	inClone := []debug.BuildSetting{{Key: "vcs.revision", Value: full}}
	for _, c := range []struct {
		name, module    string
		settings        []debug.BuildSetting
		release, commit string
		want            Info
	}{
		{"a release", "(devel)", nil, "v1.2.0", full, Info{Version: "v1.2.0", Commit: full}},
		{"a changed clone", "v0.0.0-20300101000000-2d0dae9aaaaa+dirty", inClone, "", "", Info{Version: "v0.0.0-20300101000000-2d0dae9aaaaa+dirty", Commit: full, Modified: true}},
		{"a module at a commit", "v1.2.1-0.20300101000000-2d0dae9aaaaa", nil, "", "", Info{Version: "v1.2.1-0.20300101000000-2d0dae9aaaaa", Commit: full[:12]}},
		{"a module at a tag", "v1.2.0", nil, "", "", Info{Version: "v1.2.0"}},
		{"go run", "(devel)", nil, "", "", Info{Version: "devel"}},
	} {
		got := of(&debug.BuildInfo{Main: debug.Module{Version: c.module}, Settings: c.settings}, c.release, c.commit)
		if got.Go, got.Platform = "", ""; got != c.want {
			t.Errorf("%s: %#v, not %#v", c.name, got, c.want)
		}
	}
}
