package testbed

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Says checks that text holds each of the phrases.
func Says(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

// Fails checks that there is an error, and that it holds each of the phrases.
func Fails(t testing.TB, err error, phrases ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, where one about %q was due", phrases)
	}
	Says(t, err.Error(), phrases...)
}

// Lacking ends a test that this machine cannot run. Under scripts/test, that is a failure.
func Lacking(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("PINHOP_TEST_STRICT") != "" {
		t.Fatalf("this test needs %s", what)
	}
	t.Skipf("this test needs %s", what)
}

// Program returns the path of a program that the test needs.
func Program(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{"/usr/bin/" + name, "/usr/sbin/" + name, name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Lacking(t, name)
	return ""
}
