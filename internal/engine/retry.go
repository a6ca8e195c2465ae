package engine

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pinhop/pinhop/internal/report"
)

func (r *run) writeRetryFile(playbook string, hosts []string) {
	if !r.retryFiles || hosts == nil {
		return
	}
	playbook = r.cfg.Caller.Abs(playbook)
	dir := cmp.Or(r.retryDir, filepath.Dir(playbook))
	path := filepath.Join(dir, strings.TrimSuffix(filepath.Base(playbook), filepath.Ext(playbook))+".retry")
	if err := cmp.Or(os.MkdirAll(dir, 0o777), os.WriteFile(path, []byte(strings.Join(hosts, "\n")+"\n"), 0o666)); err != nil {
		r.Warn(fmt.Sprintf("cannot write the retry file: %v", err))
		return
	}
	r.report(report.Event{Kind: report.Note, Text: "\tto retry, use: --limit @" + path})
}
