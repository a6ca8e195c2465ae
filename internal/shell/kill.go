package shell

import (
	"context"
	"strconv"
	"strings"
	"time"
)

// kill ends, as far as it can in a few seconds, what a process that was just abandoned is running. It goes
// by descent and not by process group, which holds the background processes of earlier tasks too.
func (h *Host) kill(ctx context.Context, pid int) {
	if pid <= 1 || ctx.Value(killing{}) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithValue(context.WithoutCancel(ctx), killing{}, true), 3*time.Second)
	defer cancel()
	h.killBelow(ctx, pid)
}

type killing struct{}

// killBelow sends SIGTERM to the descendants of a process, if the host lets it list them.
func (h *Host) killBelow(ctx context.Context, pid int) {
	const list = `if [ -r /proc/1/stat ]; then
		for _file in /proc/[0-9]*/stat; do
			read -r _line <"$_file" && set -- ${_line##*) } && echo "${_line%% *} $2"
		done
	else ps -A -o pid= -o ppid=; fi`
	listed, _ := h.Script(ctx, Request{Text: list}) // if it failed, nothing is found
	children := map[int][]int{}
	for line := range strings.Lines(listed.Stdout) {
		if fields := strings.Fields(line); len(fields) == 2 {
			child, _ := strconv.Atoi(fields[0])
			parent, _ := strconv.Atoi(fields[1])
			if child > 1 {
				children[parent] = append(children[parent], child)
			}
		}
	}
	text := ""
	for family := []int{pid}; len(family) > 0; family = family[1:] {
		for _, child := range children[family[0]] {
			family, text = append(family, child), text+" "+strconv.Itoa(child)
		}
		delete(children, family[0])
	}
	if text != "" {
		_, _ = h.Script(ctx, Request{Text: "kill -TERM" + text}) // some will have ended meanwhile
	}
}
