package wrap

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/textfile"
)

// Standing returns the variables under which any Ansible goes through the daemon, whoever starts it and whenever. They name only
// program and three small plugins, which it writes to dir, or by default to the state folder. Those ask program for the rest,
// by Attach, so the variables outlast a reboot and an upgrade, and serve any user who can read dir.
func Standing(cfg *config.Config, program, dir string) (map[string]string, error) {
	if dir = cmp.Or(dir, filepath.Join(cfg.Caller.StateDir(), "ansible")); !filepath.IsAbs(dir) {
		dir = filepath.Join(cfg.Caller.Dir, dir)
	}
	if strings.Contains(dir, ":") {
		return nil, fault.At(dir, "Ansible cannot load plugins from a path with a colon").WithHint("name another folder with --plugins")
	}
	if err := installStanding(cfg, program, dir); err != nil {
		return nil, fault.At(dir, "cannot write pinhop's Ansible plugins: %v", textfile.Reason(err)).WithHint("name another folder with --plugins")
	}
	added, err := hooking(cfg, settings{Program: program}, dir)
	if cfg.Caller.Getenv("PINHOP_STATE_DIR") != "" {
		added["PINHOP_STATE_DIR"] = cfg.Caller.StateDir()
	}
	for _, name := range []string{"PINHOP_RUNTIME_DIR", "PINHOP_ETC_DIR"} {
		if text := cfg.Caller.Getenv(name); text != "" {
			added[name] = text
		}
	}
	return added, err
}

func installStanding(cfg *config.Config, program, dir string) error {
	if state := cfg.Caller.StateDir(); filepath.Dir(dir) == state {
		if err := errors.Join(os.MkdirAll(state, 0o700), textfile.CheckFolder(state)); err != nil {
			return err
		}
	}
	for _, name := range []string{"become/pinhop_hook.py", "callback/pinhop_hook.py", "pinhop_wrap/boot.py"} {
		path := filepath.Join(dir, name)
		source, _ := python.ReadFile("python/" + name) // the names are constants
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), textfile.CheckFolder(dir), textfile.CheckFolder(filepath.Dir(path))); err != nil {
			return err
		} else if err := cmp.Or(textfile.Replace(path, source), os.Chmod(path, 0o644)); err != nil {
			return err
		}
	}
	link := filepath.Join(dir, NoSSH)
	if target, _ := os.Readlink(link); target == program { // otherwise it is missing, or another program's
		return nil
	}
	os.Remove(link)
	return os.Symlink(program, link)
}

// Attach begins the run of an Ansible that has been started under a Standing environment, and returns its settings for boot.py.
func Attach(cfg *config.Config) ([]byte, error) {
	s, err := beginRun(cfg)
	if err != nil {
		return nil, err
	}
	return json.Marshal(s)
}
