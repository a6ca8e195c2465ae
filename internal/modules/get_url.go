package modules

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/lazyregexp"
)

func init() {
	register(&Module{Name: "get_url", Async: true, run: func(c *Call) error { return c.concealPassword(getURL(c)) }, Spec: argspec.Spec{
		Options: withHTTP([]argspec.Option{
			{Name: "dest", Type: argspec.Path, Required: true}, {Name: "tmp_dest", Type: argspec.Path},
			{Name: "url_username", Aliases: []string{"username"}}, {Name: "timeout", Type: argspec.Int, Default: int64(10)},
			{Name: "checksum", Default: ""}, {Name: "backup", Type: argspec.Bool},
		}...),
	}})
}

var (
	checksumOption = lazyregexp.New(`^(md5|sha1|sha256|sha512|sha224|sha384):(?:\s*([[:xdigit:]]+)\s*|(https?://.*))$`)
	// A line of a list of checksums is in GNU's form or in BSD's.
	gnuChecksum = lazyregexp.New(`^([[:xdigit:]]+) [ *]?(.+)$`)
	bsdChecksum = lazyregexp.New(`^\w+ ?\((.+)\) ?= ([[:xdigit:]]+)$`)
	hexadecimal = lazyregexp.New(`^[[:xdigit:]]+$`)
)

// urlDownload is a run of get_url. The sum is the one that the file must have, if there is one.
type urlDownload struct {
	*httpClient
	dest, algorithm, sum string
}

func getURL(c *Call) error {
	client, err := c.newHTTPClient("urllib2")
	if err != nil {
		return err
	}
	d, address := &urlDownload{httpClient: client, dest: c.Args.Text("dest")}, c.Args.Text("url")
	if !plainURL().MatchString(address) {
		return declinef("a URL that is not plain HTTP or HTTPS, or that holds a login")
	}
	if checksum := c.Args.Text("checksum"); checksum != "" {
		parts := checksumOption().FindStringSubmatch(checksum)
		if parts == nil {
			return declinef("a checksum that is not ALGORITHM:HEX or ALGORITHM:URL, by md5, sha1 or sha2")
		}
		if d.algorithm, d.sum = parts[1], strings.ToLower(parts[2]); parts[3] != "" {
			if err := d.lookUpSum(parts[3], urlFileName(address)); err != nil {
				return err
			}
		}
		c.Args.Delete("checksum") // a write would take it for copy's
	}

	request := httpRequest{url: address, method: http.MethodGet, before: d.surveyDownload, after: d.examineDownload}
	if c.Check {
		request.method = http.MethodHead
	}
	defer c.Run.Lock(d.dest)()
	reply, err := d.fetch(request)
	if err != nil {
		return err
	}
	defer reply.dropScratch()
	switch {
	case reply.view.notes["needless"] != "":
		return d.keepExisting(reply)
	case reply.status == http.StatusNotModified:
		d.report(reply, address)
		c.set("msg", reply.message, "status_code", int64(reply.status))
		return nil
	case reply.status != http.StatusOK:
		return d.failure(reply, address)
	}
	return d.install(reply)
}

func (d *urlDownload) report(reply *httpReply, address string) {
	d.set("url", address, "dest", d.dest, "elapsed", reply.elapsed)
	d.describe(reply.view.at(d.dest))
}

func (d *urlDownload) failure(reply *httpReply, address string) error {
	if d.report(reply, address); reply.status < 0 {
		return failf("%s", reply.message)
	}
	d.set("status_code", int64(reply.status), "response", reply.message)
	return failf("Request failed")
}

// surveyFirst finds every reason to decline, which must be done before the first request.
func (d *urlDownload) surveyFirst() *survey {
	s := d.surveyTarget(d.dest)
	if d.algorithm != "" {
		s.require("command -v "+d.algorithm+"sum >/dev/null", "the host lacks "+d.algorithm+"sum")
	}
	return s
}

// lookUpSum finds a file's sum in a list on a server.
func (d *urlDownload) lookUpSum(address, name string) error {
	reply, err := d.fetch(httpRequest{url: address, method: http.MethodGet, before: d.surveyFirst, after: func(s *survey) {
		s.read(fmt.Sprintf(`head -c %d "$_work/body"`, maxGathered))
	}})
	if err != nil {
		return err
	} else if reply.status != http.StatusOK {
		return d.failure(reply, address)
	}
	if only := strings.TrimSpace(reply.view.content); hexadecimal().MatchString(only) {
		d.sum = strings.ToLower(only)
		return nil
	}
	for line := range strings.Lines(reply.view.content) {
		line = strings.TrimSpace(line)
		var sum, listed string
		if parts := bsdChecksum().FindStringSubmatch(line); parts != nil {
			listed, sum = parts[1], parts[2]
		} else if parts := gnuChecksum().FindStringSubmatch(line); parts != nil {
			sum, listed = parts[1], parts[2]
		}
		if strings.TrimLeft(listed, "./") == name {
			d.sum = strings.ToLower(sum)
			return nil
		}
	}
	return failf("Unable to find a checksum for file '%s' in '%s'", name, address)
}

func (d *urlDownload) surveyDownload() *survey {
	s := d.surveyFirst()
	if d.sum == "" {
		d.askIfModified(s, d.dest)
	} else if !d.Args.Flag("force") {
		s.addf(`[ ! -f %s ] || { _header='Cache-Control: no-cache'; [ "$(%ssum <%[1]s)" != '%[3]s  -' ] || {`, operand(d.dest), d.algorithm, d.sum)
		s.note("needless", "echo yes; exit; }; }")
	}
	return s
}

// examineDownload keeps the body only if it may be needed.
func (d *urlDownload) examineDownload(s *survey) {
	s.addf(`[ "$_code" = 200 ] || exit`)
	s.note("src", `printf %s "$_work/body"`)
	compareBody(s, d.dest)
	if noteBodySum(s, "md5"); d.algorithm != "" && d.algorithm != "sha1" && d.algorithm != "md5" {
		noteBodySum(s, d.algorithm)
	}
	if !d.Check {
		s.keepScratch(bodyDiffers)
	}
}

// keepExisting gives its attributes to a file that has the right sum.
func (d *urlDownload) keepExisting(reply *httpReply) error {
	if err := reply.attribute(reply.view.at(d.dest), d.Args.Value("mode"), nil); err != nil {
		return err
	} else if err := reply.finish(d.dest); err != nil {
		return err
	}
	d.report(reply, d.Args.Text("url"))
	if d.set("msg", "file already exists", "checksum_src", nil, "checksum_dest", nil); reply.any {
		d.set("msg", "file already exists but file attributes changed")
	}
	return nil
}

func (d *urlDownload) install(reply *httpReply) error {
	old, err := reply.target(d.dest)
	if err != nil {
		return err
	}
	notes, folder := reply.view.notes, reply.view.at(folderOf(d.dest))
	had := cmp.Or(old.sums["sha1"], notes["old"])
	if old.path == d.dest && !old.exists() && (!folder.leadsToFolder() || strings.HasSuffix(d.dest, "/")) {
		err = failf("Destination %s does not exist", folderOf(d.dest+"x"))
	}
	d.dest = old.path
	d.report(reply, d.Args.Text("url"))
	if d.set("src", notes["src"], "checksum_src", notes["sha1"], "checksum_dest", nil); had != "" {
		d.set("checksum_dest", had)
	}
	switch {
	case err != nil:
		return err
	case d.Check:
		d.set("changed", had != notes["sha1"], "msg", reply.message)
		return nil
	case d.sum != "" && notes[d.algorithm] != d.sum:
		return failf("The checksum for %s did not match %s; it was %s.", notes["src"], d.sum, notes[d.algorithm])
	case had == notes["sha1"]:
		err = reply.attribute(old.followed(), d.Args.Value("mode"), nil)
	default:
		w := &write{source: reply.saved(), old: old, mode: d.Args.Value("mode")}
		if err = reply.write(d.dest, w); err == nil {
			d.setBackup(w.backup)
		}
	}
	if err != nil {
		return err
	} else if err := reply.finish(d.dest); err != nil {
		return err
	}
	d.set("msg", reply.message, "status_code", int64(reply.status), "md5sum", notes["md5"])
	return nil
}
