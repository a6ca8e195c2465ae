package modules

import (
	"math"
	"time"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	register(&Module{Name: "pause", Local: true, Once: true, InTurn: true, run: pause, Spec: argspec.Spec{
		Options: []argspec.Option{
			{Name: "minutes", Type: argspec.Float}, {Name: "seconds", Type: argspec.Float},
			{Name: "prompt"}, {Name: "echo", Type: argspec.Bool, Default: true},
		},
		Exclusive: [][]string{{"minutes", "seconds"}},
	}})
}

func pause(c *Call) error {
	unit, name, wait := time.Minute, "minutes", time.Duration(0)
	if c.Args.Has("seconds") {
		unit, name = time.Second, "seconds"
	}
	if count, timed := c.Args.Value(name).(float64); timed {
		wait = max(time.Second, time.Duration(min(count, 1e8))*unit)
	}
	start := time.Now()
	typed, err := c.Run.Pause(c.Ctx, c.Args.Text("prompt"), c.Args.Flag("echo"), wait)
	if err != nil {
		return err
	}
	took := time.Since(start)
	c.set("rc", int64(0), "stderr", "", "stdout", "Paused for "+value.Str(math.Round(100*float64(took)/float64(unit))/100)+" "+name,
		"start", value.Str(value.LocalTime(start)), "stop", value.Str(value.LocalTime(start.Add(took))), "delta", int64(took.Seconds()),
		"echo", c.Args.Flag("echo"), "user_input", typed)
	return nil
}
