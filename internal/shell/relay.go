package shell

// Series marks the Commands of one loop. The relays for its next item start while the answer to the last one travels.
type Series struct {
	ID   string // empty outside a loop
	Last bool
}

// A relayed command writes to two new pipes, descriptors 3 and 4, and a cat passes each on. Descriptor 6 is the pipe
// that the verdict is read from. While the command runs, 5 and 9 are the shell's own output and errors.
const (
	// relay does without a locale, which would be a third of what it costs.
	relay      = "LC_ALL=C cat"
	toRelays   = "exec >&3 2>&4 3>&- 4>&- 5>&- 6<&- 9>&-; "
	closePipes = " 3>&- 4>&- 6<&- 7<&- 8<&-"

	// makePipes gets its pipes without a fork: in dash, BusyBox and bash from 5.1 a short here-document is a pipe,
	// and Linux lets /proc open its other end. Where that is not so, it fails.
	makePipes = "command exec 6<<E && [ -p /proc/self/fd/6 ] && command exec 7<<E 8<<E &&\n\nE\n\nE\n\nE\n" +
		"read -r _line <&6 && read -r _line <&7 && read -r _line <&8 && command exec 3>/proc/self/fd/7 4>/proc/self/fd/8"
	// ifOtherShell expands to something in the shells that makePipes is not for.
	ifOtherShell = "${KSH_VERSION+k}${ZSH_VERSION+z}${YASH_VERSION+y}${POSH_VERSION+p}"

	// startRelays sets _unfit if it cannot, and then does not try again.
	startRelays = `if [ -z "${_unfit-}" ] && { ` + makePipes + "; } 2>/dev/null; then " +
		relay + " <&7" + closePipes + " & " + relay + " <&8 >&2" + closePipes + " & exec 7<&- 8<&-; else _unfit=1; exec" + closePipes + "; fi; "
	endRelays = "exec" + closePipes + "; wait; "
)

// relayed follows startRelays. It runs body, marks its exit, and waits until nothing can write to its pipes any more.
// Most of a short command's time is forks on the host: this way takes three, and inPipelines seven.
func relayed(r *reader, input, body string) string {
	// They are functions because bash quotes a command that a signal has ended, and the verdict must fit in its pipe.
	functions := "_body() { " + toRelays + body + "}; "
	if input != "" {
		functions, input = functions+"_input() { "+input+"}; ", "_input; "
	}
	command := fed(input, "_body ")
	return functions + `if [ "${_unfit-}" ]; then ` + inPipelines(r, command) + "; else " +
		"exec 5>&1 9>&2 >/proc/self/fd/6 2>&1; " + command + "; echo $?; exec >&5 2>&9 9>&-; " + readVerdict + " <&6; " +
		"trap '' PIPE; { " + afterRelayed(r) + "; } 2>/dev/null; trap - PIPE; exec 5>&-; " + endRelays + "fi; unset -f _body _input"
}

// inPipelines does what startRelays and relayed do in any POSIX shell, for a command that begins with toRelays.
func inPipelines(r *reader, command string) string {
	return "{ { { " + waited(command, afterRelayed(r)) + "; } 4>&1 | " + relay + " >&2; } 3>&1 | " + relay + "; } 5>&1"
}

// afterRelayed marks the exit of a relayed command, and then where its own output ends in each relay. The first goes
// around them, since the command may have killed them.
func afterRelayed(r *reader) string {
	return r.mark(exitWords) + " >&5; " + r.mark("out") + " >&3; " + r.mark("err") + " >&4"
}
