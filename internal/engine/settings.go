package engine

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/bridge"
	"github.com/pinhop/pinhop/internal/descriptors"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/report"
	"github.com/pinhop/pinhop/internal/value"
)

// defaultForks is how many tasks run at once. A waiting host costs a goroutine, not a process as in Ansible; the
// ceiling is for tasks that do run a process on the controller. The pool keeps each server within its own limits.
func defaultForks(cores, descriptors int) int {
	return max(1, min(max(50, 25*cores), 200, descriptors))
}

// settings are those of ansible.cfg and the environment that have no flag.
type settings struct {
	// keywords are the defaults of playbook keywords, and become those of the become variables.
	keywords, become                    *value.Map
	gathering, mismatch                 string
	rolesPath, collectionsPath, library []string
	connectionSettings                  []config.Setting
	factCache                           factCache
	retryDir                            string

	injectFacts, privateRoleVars, mergeMaps, becomeSameUser, needHandlers, retryFiles bool

	text report.Text
}

func (r *run) readSettings() (warnings []string, err error) {
	s := &reader{cfg: r.cfg}
	r.readFlags(s)
	r.keywords = s.entries(map[string]string{
		"any_errors_fatal": "ANY_ERRORS_FATAL defaults.any_errors_fatal", "no_log": "NO_LOG defaults.no_log",
		"strategy": "STRATEGY defaults.strategy", "timeout": "TASK_TIMEOUT defaults.task_timeout", "poll": "POLL_INTERVAL defaults.poll_interval",
		"gather_subset": "GATHER_SUBSET defaults.gather_subset", "gather_timeout": "GATHER_TIMEOUT defaults.gather_timeout",
		"fact_path": "FACT_PATH defaults.fact_path",
	})
	r.keywords.Update(value.MapOf("check_mode", r.Check, "diff", r.Diff, "force_handlers", r.ForceHandlers))
	s.choice("STRATEGY defaults.strategy", playbook.Choices("strategy")...)
	r.connectionSettings = r.cfg.Ansible.Settings()
	r.become = s.entries(becomeSettings)
	r.gathering = s.choice("GATHERING defaults.gathering", "implicit", "explicit", "smart")
	r.mismatch = s.choice("HOST_PATTERN_MISMATCH inventory.host_pattern_mismatch", "warning", "error", "ignore")
	r.mergeMaps = s.choice("HASH_BEHAVIOUR defaults.hash_behaviour", "replace", "merge") == "merge"
	r.injectFacts = s.flag("INJECT_FACT_VARS defaults.inject_facts_as_vars", true)
	r.privateRoleVars = s.flag("PRIVATE_ROLE_VARS defaults.private_role_vars", false)
	r.becomeSameUser = s.flag("BECOME_ALLOW_SAME_USER privilege_escalation.become_allow_same_user", false)
	r.needHandlers = s.flag("ERROR_ON_MISSING_HANDLER defaults.error_on_missing_handler", true)
	r.retryFiles, r.retryDir = s.flag("RETRY_FILES_ENABLED defaults.retry_files_enabled", false), s.path("RETRY_FILES_SAVE_PATH defaults.retry_files_save_path")
	r.factCache = readFactCache(s)

	const rolesPath = "ROLES_PATH defaults.roles_path"
	r.rolesPath = s.paths(rolesPath, "roles")
	if _, made := s.get(rolesPath); !made {
		r.rolesPath = append(r.rolesPath, r.cfg.Caller.EtcFile("ansible/roles"))
	}
	r.collectionsPath = s.paths("COLLECTIONS_PATHS COLLECTIONS_PATH defaults.collections_paths defaults.collections_path", "collections")
	if s.flag("COLLECTIONS_SCAN_SYS_PATH defaults.collections_scan_sys_path", true) {
		r.collectionsPath = append(r.collectionsPath, bridge.BundledCollections(r.cfg.Caller)...)
	}
	for _, dir := range filepath.SplitList(strings.Join(r.ModulePath, string(filepath.ListSeparator))) {
		r.library = append(r.library, r.cfg.Caller.Abs(dir))
	}
	r.library = append(r.library, s.paths("LIBRARY defaults.library", "plugins/modules")...)
	s.refuseTheRest()
	return r.readOutputSettings(s), s.err
}

// readFlags fills in the options that the command line left out.
func (r *run) readFlags(s *reader) {
	r.Forks = cmp.Or(r.Forks, s.number("FORKS defaults.forks", 0), defaultForks(runtime.GOMAXPROCS(0), descriptors.ForIdling()/2))
	r.Verbosity += s.number("VERBOSITY defaults.verbosity", 0)
	r.Diff = r.Diff || s.flag("DIFF_ALWAYS diff.always", false)
	r.ForceHandlers = r.ForceHandlers || s.flag("FORCE_HANDLERS defaults.force_handlers", false)
	r.AskPassword = r.AskPassword || s.flag("ASK_PASS defaults.ask_pass", false)
	r.AskBecomePassword = r.AskBecomePassword || s.flag("BECOME_ASK_PASS privilege_escalation.become_ask_pass", false)
	r.PasswordFile = cmp.Or(r.PasswordFile, s.path("CONNECTION_PASSWORD_FILE defaults.connection_password_file"))
	r.BecomePasswordFile = cmp.Or(r.BecomePasswordFile, s.path("BECOME_PASSWORD_FILE defaults.become_password_file"))
	trimmed := func(tags []string) []string {
		for i, tag := range tags {
			tags[i] = strings.TrimSpace(tag)
		}
		return tags
	}
	if r.Tags = trimmed(append(s.list("RUN_TAGS tags.run"), commaList(r.Tags...)...)); len(r.Tags) == 0 {
		r.Tags = []string{"all"}
	}
	r.SkipTags = trimmed(append(s.list("SKIP_TAGS tags.skip"), commaList(r.SkipTags...)...))
}

// refuseTheRest refuses the settings that would change what a run does in a way that pinhop cannot follow.
func (s *reader) refuseTheRest() {
	s.choice("PLAYBOOK_VARS_ROOT defaults.playbook_vars_root", "top")
	s.choice("FACTS_MODULES defaults.facts_modules", "smart", "setup")
	s.choice("NULL_REPRESENTATION defaults.null_representation", "None")
	s.choice("DUPLICATE_YAML_DICT_KEY defaults.duplicate_dict_key", "warn", "ignore")
	for spellings, usual := range map[string]bool{
		"ERROR_ON_UNDEFINED_VARS defaults.error_on_undefined_vars": true, "ENABLE_TASK_DEBUGGER defaults.enable_task_debugger": false,
	} {
		if s.flag(spellings, usual) != usual {
			s.choice(spellings, value.Str(usual))
		}
	}
	const extensions = "JINJA2_EXTENSIONS defaults.jinja2_extensions"
	for _, name := range s.list(extensions) {
		if name = strings.TrimSpace(name); name != "jinja2.ext.do" && name != "jinja2.ext.loopcontrols" {
			s.choice(extensions, "jinja2.ext.do", "jinja2.ext.loopcontrols")
		}
	}
}

func (r *run) readOutputSettings(s *reader) (warnings []string) {
	r.text = report.Text{
		Verbosity: r.Verbosity, DiffContext: s.number("DIFF_CONTEXT diff.context", 3),
		HideOK:           !s.flag("DISPLAY_OK_HOSTS defaults.display_ok_hosts", true),
		HideSkipped:      !s.flag("DISPLAY_SKIPPED_HOSTS defaults.display_skipped_hosts", true),
		FailuresToErrors: s.flag("DISPLAY_FAILED_STDERR defaults.display_failed_stderr", false),
		ShowStats:        s.flag("SHOW_CUSTOM_STATS defaults.show_custom_stats", false),
		YAML:             s.choice("CALLBACK_RESULT_FORMAT defaults.callback_result_format", "json", "yaml") == "yaml",
	}
	plain := s.flag("NOCOLOR defaults.nocolor", false) || r.cfg.Caller.Getenv("NO_COLOR") != "" || r.cfg.Caller.Getenv("TERM") == "dumb"
	r.text.Colour = s.flag("FORCE_COLOR defaults.force_color", false) || !plain && columns(r.Stdout) > 0

	for _, spellings := range []string{"STDOUT_CALLBACK defaults.stdout_callback", "CALLBACKS_ENABLED defaults.callbacks_enabled", "LOG_PATH defaults.log_path"} {
		setting, made := s.get(spellings)
		if chosen := playbook.ShortName(setting.Value); chosen == "yaml" || chosen == "community.general.yaml" {
			r.text.YAML = true
		} else if made && chosen != "default" {
			warnings = append(warnings, fmt.Sprintf("%s: %s = %s has no effect under pinhop play; --json gives every event",
				setting.Source, spellings[strings.LastIndex(spellings, ".")+1:], setting.Value))
		}
	}
	return warnings
}
