package lookup

import "github.com/pinhop/pinhop/internal/argspec"

// setting is one of Ansible's. A variable beats the environment, which beats ansible.cfg; within each list the last wins.
type setting struct {
	kind                 argspec.Type
	fallback             any
	env, keys, variables string
}

const (
	searchPath argspec.Type = "pathspec" // with colons between
	pathList   argspec.Type = "pathlist" // with commas between

	ansibleHome = "<home>"
)

// settings has those that playbooks read, under "" or a plugin's type and name.
var settings = map[string]map[string]setting{
	"": {
		"CONFIG_FILE":                    {},
		"ANSIBLE_FORCE_COLOR":            {argspec.Bool, false, "ANSIBLE_FORCE_COLOR", "defaults.force_color", ""},
		"ANSIBLE_HOME":                   {argspec.Path, "~/.ansible", "ANSIBLE_HOME", "defaults.home", ""},
		"ANSIBLE_NOCOLOR":                {argspec.Bool, false, "ANSIBLE_NOCOLOR NO_COLOR", "defaults.nocolor", ""},
		"ANSIBLE_PIPELINING":             {argspec.Bool, false, "ANSIBLE_PIPELINING", "defaults.pipelining connection.pipelining", ""},
		"ANY_ERRORS_FATAL":               {argspec.Bool, false, "ANSIBLE_ANY_ERRORS_FATAL", "defaults.any_errors_fatal", ""},
		"BECOME_PASSWORD_FILE":           {argspec.Path, nil, "ANSIBLE_BECOME_PASSWORD_FILE", "defaults.become_password_file", ""},
		"CACHE_PLUGIN":                   {argspec.Str, "memory", "ANSIBLE_CACHE_PLUGIN", "defaults.fact_caching", ""},
		"CACHE_PLUGIN_CONNECTION":        {argspec.Str, nil, "ANSIBLE_CACHE_PLUGIN_CONNECTION", "defaults.fact_caching_connection", ""},
		"CACHE_PLUGIN_PREFIX":            {argspec.Str, "ansible_facts", "ANSIBLE_CACHE_PLUGIN_PREFIX", "defaults.fact_caching_prefix", ""},
		"CACHE_PLUGIN_TIMEOUT":           {argspec.Int, "86400", "ANSIBLE_CACHE_PLUGIN_TIMEOUT", "defaults.fact_caching_timeout", ""},
		"CALLBACKS_ENABLED":              {argspec.List, "", "ANSIBLE_CALLBACKS_ENABLED", "defaults.callbacks_enabled", ""},
		"COLLECTIONS_PATHS":              {searchPath, ansibleHome + "/collections:/usr/share/ansible/collections", "ANSIBLE_COLLECTIONS_PATHS ANSIBLE_COLLECTIONS_PATH", "defaults.collections_paths defaults.collections_path", ""},
		"COLOR_CHANGED":                  {argspec.Str, "yellow", "ANSIBLE_COLOR_CHANGED", "colors.changed", ""},
		"COLOR_ERROR":                    {argspec.Str, "red", "ANSIBLE_COLOR_ERROR", "colors.error", ""},
		"COLOR_OK":                       {argspec.Str, "green", "ANSIBLE_COLOR_OK", "colors.ok", ""},
		"COLOR_SKIP":                     {argspec.Str, "cyan", "ANSIBLE_COLOR_SKIP", "colors.skip", ""},
		"COLOR_WARN":                     {argspec.Str, "bright purple", "ANSIBLE_COLOR_WARN", "colors.warn", ""},
		"DEFAULT_ACTION_PLUGIN_PATH":     {searchPath, ansibleHome + "/plugins/action:/usr/share/ansible/plugins/action", "ANSIBLE_ACTION_PLUGINS", "defaults.action_plugins", ""},
		"DEFAULT_ASK_PASS":               {argspec.Bool, false, "ANSIBLE_ASK_PASS", "defaults.ask_pass", ""},
		"DEFAULT_BECOME":                 {argspec.Bool, false, "ANSIBLE_BECOME", "privilege_escalation.become", ""},
		"DEFAULT_BECOME_ASK_PASS":        {argspec.Bool, false, "ANSIBLE_BECOME_ASK_PASS", "privilege_escalation.become_ask_pass", ""},
		"DEFAULT_BECOME_EXE":             {argspec.Str, nil, "ANSIBLE_BECOME_EXE", "privilege_escalation.become_exe", ""},
		"DEFAULT_BECOME_FLAGS":           {argspec.Str, "", "ANSIBLE_BECOME_FLAGS", "privilege_escalation.become_flags", ""},
		"DEFAULT_BECOME_METHOD":          {argspec.Str, "sudo", "ANSIBLE_BECOME_METHOD", "privilege_escalation.become_method", ""},
		"DEFAULT_BECOME_USER":            {argspec.Str, "root", "ANSIBLE_BECOME_USER", "privilege_escalation.become_user", ""},
		"DEFAULT_CALLBACK_PLUGIN_PATH":   {searchPath, ansibleHome + "/plugins/callback:/usr/share/ansible/plugins/callback", "ANSIBLE_CALLBACK_PLUGINS", "defaults.callback_plugins", ""},
		"DEFAULT_DEBUG":                  {argspec.Bool, false, "ANSIBLE_DEBUG", "defaults.debug", ""},
		"DEFAULT_EXECUTABLE":             {argspec.Str, "/bin/sh", "ANSIBLE_EXECUTABLE", "defaults.executable", ""},
		"DEFAULT_FILTER_PLUGIN_PATH":     {searchPath, ansibleHome + "/plugins/filter:/usr/share/ansible/plugins/filter", "ANSIBLE_FILTER_PLUGINS", "defaults.filter_plugins", ""},
		"DEFAULT_FORCE_HANDLERS":         {argspec.Bool, false, "ANSIBLE_FORCE_HANDLERS", "defaults.force_handlers", ""},
		"DEFAULT_FORKS":                  {argspec.Int, "5", "ANSIBLE_FORKS", "defaults.forks", ""},
		"DEFAULT_GATHERING":              {argspec.Str, "implicit", "ANSIBLE_GATHERING", "defaults.gathering", ""},
		"DEFAULT_HASH_BEHAVIOUR":         {argspec.Str, "replace", "ANSIBLE_HASH_BEHAVIOUR", "defaults.hash_behaviour", ""},
		"DEFAULT_HOST_LIST":              {pathList, "/etc/ansible/hosts", "ANSIBLE_INVENTORY", "defaults.inventory", ""},
		"DEFAULT_JINJA2_NATIVE":          {argspec.Bool, true, "ANSIBLE_JINJA2_NATIVE", "defaults.jinja2_native", ""},
		"DEFAULT_KEEP_REMOTE_FILES":      {argspec.Bool, false, "ANSIBLE_KEEP_REMOTE_FILES", "defaults.keep_remote_files", ""},
		"DEFAULT_LOG_PATH":               {argspec.Path, nil, "ANSIBLE_LOG_PATH", "defaults.log_path", ""},
		"DEFAULT_LOOKUP_PLUGIN_PATH":     {searchPath, ansibleHome + "/plugins/lookup:/usr/share/ansible/plugins/lookup", "ANSIBLE_LOOKUP_PLUGINS", "defaults.lookup_plugins", ""},
		"DEFAULT_MANAGED_STR":            {argspec.Str, "Ansible managed", "", "defaults.ansible_managed", ""},
		"DEFAULT_MODULE_PATH":            {searchPath, ansibleHome + "/plugins/modules:/usr/share/ansible/plugins/modules", "ANSIBLE_LIBRARY", "defaults.library", ""},
		"DEFAULT_MODULE_UTILS_PATH":      {searchPath, ansibleHome + "/plugins/module_utils:/usr/share/ansible/plugins/module_utils", "ANSIBLE_MODULE_UTILS", "defaults.module_utils", ""},
		"DEFAULT_NO_LOG":                 {argspec.Bool, false, "ANSIBLE_NO_LOG", "defaults.no_log", ""},
		"DEFAULT_POLL_INTERVAL":          {argspec.Int, "15", "ANSIBLE_POLL_INTERVAL", "defaults.poll_interval", ""},
		"DEFAULT_PRIVATE_KEY_FILE":       {argspec.Path, nil, "ANSIBLE_PRIVATE_KEY_FILE", "defaults.private_key_file", ""},
		"DEFAULT_PRIVATE_ROLE_VARS":      {argspec.Bool, false, "ANSIBLE_PRIVATE_ROLE_VARS", "defaults.private_role_vars", ""},
		"DEFAULT_REMOTE_PORT":            {argspec.Int, nil, "ANSIBLE_REMOTE_PORT", "defaults.remote_port", ""},
		"DEFAULT_REMOTE_USER":            {argspec.Str, nil, "ANSIBLE_REMOTE_USER", "defaults.remote_user", ""},
		"DEFAULT_ROLES_PATH":             {searchPath, ansibleHome + "/roles:/usr/share/ansible/roles:/etc/ansible/roles", "ANSIBLE_ROLES_PATH", "defaults.roles_path", ""},
		"DEFAULT_STDOUT_CALLBACK":        {argspec.Str, "default", "ANSIBLE_STDOUT_CALLBACK", "defaults.stdout_callback", ""},
		"DEFAULT_STRATEGY":               {argspec.Str, "linear", "ANSIBLE_STRATEGY", "defaults.strategy", ""},
		"DEFAULT_TIMEOUT":                {argspec.Int, "10", "ANSIBLE_TIMEOUT", "defaults.timeout", ""},
		"DEFAULT_TRANSPORT":              {argspec.Str, "ssh", "ANSIBLE_TRANSPORT", "defaults.transport", ""},
		"DEFAULT_UNDEFINED_VAR_BEHAVIOR": {argspec.Bool, true, "ANSIBLE_ERROR_ON_UNDEFINED_VARS", "defaults.error_on_undefined_vars", ""},
		"DEFAULT_VAULT_IDENTITY":         {argspec.Str, "default", "ANSIBLE_VAULT_IDENTITY", "defaults.vault_identity", ""},
		"DEFAULT_VAULT_IDENTITY_LIST":    {argspec.List, "", "ANSIBLE_VAULT_IDENTITY_LIST", "defaults.vault_identity_list", ""},
		"DEFAULT_VAULT_PASSWORD_FILE":    {argspec.Path, nil, "ANSIBLE_VAULT_PASSWORD_FILE", "defaults.vault_password_file", ""},
		"DEFAULT_VERBOSITY":              {argspec.Int, "0", "ANSIBLE_VERBOSITY", "defaults.verbosity", ""},
		"DEPRECATION_WARNINGS":           {argspec.Bool, true, "ANSIBLE_DEPRECATION_WARNINGS", "defaults.deprecation_warnings", "ansible_deprecation_warnings"},
		"DIFF_ALWAYS":                    {argspec.Bool, false, "ANSIBLE_DIFF_ALWAYS", "diff.always", ""},
		"DIFF_CONTEXT":                   {argspec.Int, "3", "ANSIBLE_DIFF_CONTEXT", "diff.context", ""},
		"DISPLAY_SKIPPED_HOSTS":          {argspec.Bool, true, "ANSIBLE_DISPLAY_SKIPPED_HOSTS", "defaults.display_skipped_hosts", ""},
		"HOST_KEY_CHECKING":              {argspec.Bool, true, "ANSIBLE_HOST_KEY_CHECKING", "defaults.host_key_checking", ""},
		"INJECT_FACTS_AS_VARS":           {argspec.Bool, true, "ANSIBLE_INJECT_FACT_VARS", "defaults.inject_facts_as_vars", ""},
		"INTERPRETER_PYTHON":             {argspec.Str, "auto", "ANSIBLE_PYTHON_INTERPRETER", "defaults.interpreter_python", "ansible_python_interpreter"},
		"PLAYBOOK_DIR":                   {argspec.Path, nil, "ANSIBLE_PLAYBOOK_DIR", "defaults.playbook_dir", ""},
		"RETRY_FILES_ENABLED":            {argspec.Bool, false, "ANSIBLE_RETRY_FILES_ENABLED", "defaults.retry_files_enabled", ""},
		"RETRY_FILES_SAVE_PATH":          {argspec.Path, nil, "ANSIBLE_RETRY_FILES_SAVE_PATH", "defaults.retry_files_save_path", ""},
		"TAGS_RUN":                       {argspec.List, "", "ANSIBLE_RUN_TAGS", "tags.run", ""},
		"TAGS_SKIP":                      {argspec.List, "", "ANSIBLE_SKIP_TAGS", "tags.skip", ""},
		"TASK_TIMEOUT":                   {argspec.Int, "0", "ANSIBLE_TASK_TIMEOUT", "defaults.task_timeout", ""},
	},
	"connection ssh": {
		"host_key_checking":    {argspec.Bool, true, "ANSIBLE_HOST_KEY_CHECKING ANSIBLE_SSH_HOST_KEY_CHECKING", "defaults.host_key_checking ssh_connection.host_key_checking", "ansible_host_key_checking ansible_ssh_host_key_checking"},
		"pipelining":           {argspec.Bool, false, "ANSIBLE_PIPELINING ANSIBLE_SSH_PIPELINING", "defaults.pipelining connection.pipelining ssh_connection.pipelining", "ansible_pipelining ansible_ssh_pipelining"},
		"port":                 {argspec.Int, nil, "ANSIBLE_REMOTE_PORT", "defaults.remote_port", "ansible_port ansible_ssh_port"},
		"private_key_file":     {argspec.Str, nil, "ANSIBLE_PRIVATE_KEY_FILE", "defaults.private_key_file", "ansible_private_key_file ansible_ssh_private_key_file"},
		"reconnection_retries": {argspec.Int, "0", "ANSIBLE_SSH_RETRIES", "connection.retries ssh_connection.retries", "ansible_ssh_retries"},
		"remote_user":          {argspec.Str, nil, "ANSIBLE_REMOTE_USER", "defaults.remote_user", "ansible_user ansible_ssh_user"},
		"ssh_args":             {argspec.Str, "-C -o ControlMaster=auto -o ControlPersist=60s", "ANSIBLE_SSH_ARGS", "ssh_connection.ssh_args", "ansible_ssh_args"},
		"ssh_common_args":      {argspec.Str, "", "ANSIBLE_SSH_COMMON_ARGS", "ssh_connection.ssh_common_args", "ansible_ssh_common_args"},
		"ssh_executable":       {argspec.Str, "ssh", "ANSIBLE_SSH_EXECUTABLE", "ssh_connection.ssh_executable", "ansible_ssh_executable"},
		"ssh_extra_args":       {argspec.Str, "", "ANSIBLE_SSH_EXTRA_ARGS", "ssh_connection.ssh_extra_args", "ansible_ssh_extra_args"},
		"timeout":              {argspec.Int, "10", "ANSIBLE_TIMEOUT ANSIBLE_SSH_TIMEOUT", "defaults.timeout ssh_connection.timeout", "ansible_ssh_timeout"},
	},
	"become sudo": {
		"become_exe":   {argspec.Str, "sudo", "ANSIBLE_BECOME_EXE ANSIBLE_SUDO_EXE", "privilege_escalation.become_exe sudo_become_plugin.executable", "ansible_become_exe ansible_sudo_exe"},
		"become_flags": {argspec.Str, "-H -S -n", "ANSIBLE_BECOME_FLAGS ANSIBLE_SUDO_FLAGS", "privilege_escalation.become_flags sudo_become_plugin.flags", "ansible_become_flags ansible_sudo_flags"},
		"become_user":  {argspec.Str, "root", "ANSIBLE_BECOME_USER ANSIBLE_SUDO_USER", "privilege_escalation.become_user sudo_become_plugin.user", "ansible_become_user ansible_sudo_user"},
	},
	"become su": {
		"become_exe":   {argspec.Str, "su", "ANSIBLE_BECOME_EXE ANSIBLE_SU_EXE", "privilege_escalation.become_exe su_become_plugin.executable", "ansible_become_exe ansible_su_exe"},
		"become_flags": {argspec.Str, "", "ANSIBLE_BECOME_FLAGS ANSIBLE_SU_FLAGS", "privilege_escalation.become_flags su_become_plugin.flags", "ansible_become_flags ansible_su_flags"},
		"become_user":  {argspec.Str, "root", "ANSIBLE_BECOME_USER ANSIBLE_SU_USER", "privilege_escalation.become_user su_become_plugin.user", "ansible_become_user ansible_su_user"},
	},
	"shell sh": {
		"async_dir":      {argspec.Str, "~/.ansible_async", "ANSIBLE_ASYNC_DIR", "defaults.async_dir", "ansible_async_dir"},
		"remote_tmp":     {argspec.Str, "~/.ansible/tmp", "ANSIBLE_REMOTE_TEMP ANSIBLE_REMOTE_TMP", "defaults.remote_tmp", "ansible_remote_tmp"},
		"system_tmpdirs": {argspec.List, "/var/tmp,/tmp", "ANSIBLE_SYSTEM_TMPDIRS", "defaults.system_tmpdirs", "ansible_system_tmpdirs"},
	},
}
