package modules

import (
	"fmt"
	"strings"
	"time"

	"github.com/pinhop/pinhop/internal/lazyregexp"
)

// apt-get only warns of a server that it cannot reach, and succeeds.
var (
	fetchTrouble = lazyregexp.New(`(?m)^(E: |W: (Failed to fetch|Some index files failed))`)
	aptComplaint = lazyregexp.New(`(?m)^([EW]): (.*)`)
)

func (a *aptTask) alwaysUpdates() bool {
	return a.Args.Flag("update_cache") && a.Args.Int("cache_valid_time") == 0
}

// update fetches apt's lists, and reads what they now say of the task's packages.
func (a *aptTask) update() error {
	if a.Check {
		a.updated = true
		return nil
	}
	e := &errands{prelude: aptPrelude}
	e.do("update", "apt-get -q update")
	e.ask("clock", aptClock)
	if len(a.debs) > 0 && a.state != "absent" {
		e.ask("policy", "apt-cache policy "+a.names())
	}
	lockEnd, before := time.Now().Add(a.seconds("lock_timeout")), a.cacheTime
	for failures := 0; ; {
		ran, err := a.runErrands(e)
		if err != nil {
			return err
		}
		update, pause := ran["update"], time.Second
		switch complaints := aptComplaints(update.Stderr); {
		case update.Status == 0 && !fetchTrouble().MatchString(update.Stderr):
			a.readClock(ran["clock"].Stdout)
			a.updated = a.cacheTime != before
			a.readPolicy(ran["policy"].Stdout)
			return nil
		case strings.Contains(complaints, "Unable to lock directory"):
			// Only a lock that another holds can come free.
			if !strings.Contains(complaints, "Could not get lock") || time.Now().After(lockEnd) {
				return failf("Failed to lock apt for exclusive operation: %s", complaints)
			}
		case failures+1 >= a.Args.Int("update_cache_retries"):
			return failf("Failed to update apt cache after %d retries: %s", a.Args.Int("update_cache_retries"), complaints)
		default:
			pause = min(time.Second<<min(failures, 30), a.seconds("update_cache_retry_max_delay"))
			failures++
			a.Run.Warn(fmt.Sprintf("Failed to update cache after %d retries due to %s, retrying", failures, complaints))
		}
		if err := a.rest(pause); err != nil {
			return err
		}
	}
}

// aptComplaints returns the errors and warnings of apt-get on one line.
func aptComplaints(stderr string) string {
	var all []string
	for _, parts := range aptComplaint().FindAllStringSubmatch(stderr, -1) {
		all = append(all, parts[1]+":"+parts[2])
	}
	if all == nil {
		return "unknown reason"
	}
	return strings.Join(all, ", ")
}
