package modules

import "testing"

// fakeApt stands in for all of the package tools, so that none reaches the real database.
func fakeApt(b *fileBed, aptGet string) {
	b.reachBy(&fakeWay{facts: map[string]string{"pkg_mgr": "apt"}})
	b.standIn("dpkg", "echo amd64")
	b.standIn("dpkg-query", `printf '%s\n' 'g++=4:1 amd64 hold ok installed' 'lib=1 amd64 install ok installed' 'gone=1 all deinstall ok config-files' \
		'half=1 all install ok unpacked' 'alien=1 i386 install ok installed'`)
	b.standIn("apt-cache", `printf '%s\n' new: '  Candidate: 2' '     2 500' '        500 file:/repo ./ Packages' virtual: '  Candidate: (none)' \
		lib: '  Candidate: 0' ' *** 1 100' '     0 1001'`)
	b.standIn("apt-config", `printf 'Package: lib\nArchitecture: amd64\nAuto-Installed: 1\n' >"$HOME/marks"; echo "_marks='$HOME/marks'"`)
	b.standIn("apt-mark", "")
	b.standIn("apt-get", aptGet)
}

func TestPackagesThatAreAsWantedTakeOneRoundTrip(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		fakeApt(b, "")
		b.takes(1, false, "package", "name", "g++")
		b.takes(1, false, "apt", "name", "g++=4:1", "cache_valid_time", int64(1<<40))
		b.takes(1, false, "apt", "name", "gone,new", "state", "absent")
		b.same("the reads of apt's lists", b.standInCalls("apt-cache"), "")
		b.takes(2, false, "apt", "name", "lib")
		b.same("the marking of a dependency", b.standInCalls("apt-mark"), "apt-mark manual lib\n")

		const options = "-y -o Dpkg::Options::=--a -o DPkg::Lock::Timeout=60"
		b.takes(2, true, "apt", "name", "g++,new", "dpkg_options", "a")
		b.takes(2, true, "apt", "name", "gone", "state", "absent", "purge", true, "dpkg_options", "a")
		b.same("the changes", b.standInCalls("apt-get"), "apt-get "+options+" install new=2\napt-get -q "+options+" --purge remove gone\n")
	})
}

func TestUnusualPackagesAreLeftToAnsible(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		fakeApt(b, "")
		for _, name := range []string{"half", "alien", "virtual", "new=3", "new>=1", "ne*", "new:i386", "--purge", "new;id"} {
			b.leavesToAnsible("apt", "name", "new,"+name)
		}
		b.leavesToAnsible("apt", "name", "lib", "state", "latest")
		b.leavesToAnsible("apt", "name", "new", "state", "build-dep")
		b.leavesToAnsible("apt", "name", "new", "dpkg_options", "$(id)")
		b.leavesToAnsible("package", "name", "new", "use", "dnf")
		b.leavesToAnsible("package", "name", "new", "autoremove", true)
		b.same("what was done before declining", b.standInCalls("apt-get"), "")
	})
}

func TestAnUpdateThatOnlyWarnsHasFailed(t *testing.T) {
	eachToolset(t, func(b *fileBed) {
		fakeApt(b, "echo 'W: Failed to fetch a list' >&2")
		b.fails("after 2 retries: W:Failed to fetch a list", "apt", "update_cache", true, "update_cache_retries", int64(2), "update_cache_retry_max_delay", int64(0))
		b.same("the tries", b.standInCalls("apt-get"), "apt-get -q update\napt-get -q update\n")
	})
}
