package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/pinhop/pinhop/internal/prompt"
)

// Pause is as in modules.Run.
func (a *attempt) Pause(ctx context.Context, question string, echo bool, wait time.Duration) (typed string, err error) {
	hidden := ""
	if !echo {
		hidden = " (output is hidden)"
	}
	if wait > 0 {
		a.Say(fmt.Sprintf("Pausing for %.0f seconds%s", wait.Seconds(), hidden))
	}
	if !a.interactive() {
		if wait == 0 {
			a.Warn("Not waiting for response to prompt as stdin is not interactive")
		}
		return "", sleep(ctx, wait)
	}
	if wait > 0 {
		a.Say("(ctrl+C then 'C' = continue early, ctrl+C then 'A' = abort)")
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, wait, errPauseOver)
		defer cancel()
	}
	if question != "" || wait == 0 {
		a.Say("[" + a.shown.Name + "]\n" + cmp.Or(question, "Press enter to continue, Ctrl+C to interrupt") + hidden + ":")
	}
	typed, aborted, err := a.readDuringPause(ctx, echo, wait == 0)
	if aborted {
		a.interrupt()
		return "", errInterrupted
	} else if errors.Is(context.Cause(ctx), errPauseOver) {
		return "", nil
	}
	return typed, err
}

var errPauseOver = errors.New("the pause is over")

// readDuringPause reads a line if one is wanted. After Ctrl-C, it takes C to continue and A to abort.
func (c *console) readDuringPause(ctx context.Context, echo, wantLine bool) (typed string, aborted bool, err error) {
	const interruptKey, backspace, erase = 3, 8, 127
	defer c.hold()()
	show, choosing := c.run.Stderr, false
	err = prompt.Keys(ctx, c.run.Stdin, func(key byte) bool {
		switch {
		case choosing:
			aborted = key|' ' == 'a' || key == interruptKey
			return !aborted && key|' ' != 'c'
		case key == interruptKey:
			choosing, typed = true, ""
			fmt.Fprintln(show, "Press 'C' to continue the play or 'A' to abort")
		case !wantLine:
		case key == '\r' || key == '\n':
			fmt.Fprintln(show)
			return false
		case key == backspace || key == erase:
			_, size := utf8.DecodeLastRuneInString(typed)
			if typed = typed[:len(typed)-size]; echo && size > 0 {
				fmt.Fprint(show, "\b \b")
			}
		default:
			if typed += string([]byte{key}); echo {
				_, _ = show.Write([]byte{key}) // the answer counts even if it is not seen
			}
		}
		return true
	})
	return typed, aborted, err
}
