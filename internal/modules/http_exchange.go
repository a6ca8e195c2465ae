package modules

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/words"
)

// The URL, the headers and the body reach curl or wget in files in a private folder, and never as arguments.
// BusyBox's wget can do neither that nor verify a certificate.
const (
	hasCurl = "command -v curl >/dev/null"
	hasWget = "wget --help 2>&1 | grep -q -e --no-hsts && wget --version | grep -q '^GNU Wget 1'"
)

// connectionFailures has Python's words for those of the programs.
var connectionFailures = []struct{ phrase, message string }{
	{"Connection refused", "Request failed: <urlopen error [Errno 111] Connection refused>"},
	{"No route to host", "Request failed: <urlopen error [Errno 113] No route to host>"},
	{"Network is unreachable", "Request failed: <urlopen error [Errno 101] Network is unreachable>"},
	{"not resolve", "Request failed: <urlopen error [Errno -2] Name or service not known>"},
	{"unable to resolve", "Request failed: <urlopen error [Errno -2] Name or service not known>"},
	{"Connection reset by peer", "Connection failure: [Errno 104] Connection reset by peer"},
	{"Empty reply", "Connection failure: Remote end closed connection without response"},
	{"No data received", "Connection failure: Remote end closed connection without response"},
	{"Operation too slow", "Connection failure: timed out"},
	{"Read error", "Connection failure: timed out"},
	{"timed out", "Request failed: <urlopen error timed out>"},
	{"Timeout was reached", "Request failed: <urlopen error timed out>"},
}

// exchange makes one request from the host.
func (h *httpClient) exchange(r httpRequest, to *url.URL) (*httpReply, error) {
	r.headers = r.headers.Clone()
	if cookies := h.cookies.header(to); cookies != "" && r.headers["Cookie"] == nil {
		r.headers.Set("Cookie", cookies)
	}
	if r.body != nil && r.headers["Content-Type"] == nil {
		r.headers.Set("Content-Type", "application/x-www-form-urlencoded")
	} else if r.body == nil && slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch}, r.method) {
		r.headers.Set("Content-Length", "0")
	}
	s := r.before()
	if err := h.addRequest(s, r, to); err != nil {
		return nil, err
	}
	r.after(s)
	ch, err := h.plan(s)
	if err != nil {
		return nil, err
	}

	reply, notes := &httpReply{change: ch, url: r.url, status: -1}, ch.view.notes
	if notes["needless"] != "" {
		return reply, nil
	}
	program, status, _ := strings.Cut(strings.TrimSpace(notes["exit"]), " ")
	// With these, the program has not understood its options or TLS has failed, and so nothing was sent.
	unsent := map[string][]string{"curl": {"1", "2", "3", "4", "35", "58", "60", "77"}, "wget": {"2", "5"}}
	if slices.Contains(unsent[program], status) && notes["head"] == "" {
		return nil, declinef("%s could not set up a secure connection, or lacks a feature (exit status %s)", program, status)
	}
	h.sent = true
	if reply.parse(notes["head"]); notes["whole"] != "" && reply.status > 0 {
		h.cookies.store(to, reply.all("set-cookie"))
		return reply, nil
	}
	reply.status, reply.headers = -1, nil
	reply.message = fmt.Sprintf("Incomplete read: the reply broke off or cannot be saved (%s ended with exit status %s)", program, status)
	for _, failure := range connectionFailures {
		if strings.Contains(notes["trouble"], failure.phrase) {
			reply.message = failure.message
			break
		}
	}
	return reply, nil
}

// addRequest has a survey run curl or else wget.
func (h *httpClient) addRequest(s *survey, r httpRequest, to *url.URL) error {
	proxy, err := h.proxyFor(to)
	if err != nil {
		return err
	}
	exports, err := h.Host.Exports()
	if err != nil {
		return err
	}
	emptyHeader := slices.ContainsFunc(slices.Collect(maps.Values(r.headers)), func(texts []string) bool { return strings.TrimSpace(texts[0]) == "" })
	if proxy != "" || emptyHeader || slices.ContainsFunc([]string{"client_cert", "ca_path", "unix_socket"}, h.Args.Has) {
		s.require(hasCurl, "the host lacks curl")
	} else {
		s.require(hasCurl+" || { "+hasWget+"; }", "the host has neither curl nor GNU wget")
	}
	if h.Args.Flag("use_netrc") && h.Args.Text("url_username") == "" && !h.sent {
		home, _ := shell.Variable(h.environ, "HOME")
		netrc, _ := shell.Variable(h.environ, "NETRC")
		s.require("[ ! -s "+operand(cmp.Or(netrc, home+"/.netrc"))+" ]", "the host has a .netrc")
	}
	s.openScratch(h.Args.Text("tmp_dest"))

	curl, wget := `-o "$_work/body"`, ""
	if r.method == http.MethodHead {
		curl = "--head -o /dev/null"
	}
	if r.body != nil {
		if r.body.remote != "" {
			s.require(fmt.Sprintf(`[ -f %s ] && cat %[1]s >"$_work/sent"`, operand(r.body.remote)), "src cannot be read")
		} else {
			s.receive(r.body, "sent")
		}
		curl, wget = curl+` --data-binary @"$_work/sent"`, `--body-file="$_work/sent"`
	}
	s.addf(`: >"$_work/head"; : >"$_work/body"; _whole=
if %[1]s; then
	{ %[2]s[ -z "$_header" ] || printf 'header = "%%s"\n' "$_header"; } >"$_work/config"
	(%[6]sLC_ALL=C exec curl -q -K "$_work/config" -D "$_work/head" %[3]s) </dev/null >/dev/null 2>"$_work/log"; _exit="curl $?"
	[ "$_exit" != "curl 0" ] || _whole=1
else
	{ %[4]s[ -z "$_header" ] || printf 'header = %%s\n' "$_header"; } >"$_work/config"; { %[7]s} >"$_work/url"
	(%[6]sLC_ALL=C exec wget --config="$_work/config" --no-hsts -i "$_work/url" -O "$_work/body" %[5]s) </dev/null >/dev/null 2>"$_work/log"; _exit="wget $?"
	case $_exit in *\ [068]) _whole=1; esac; sed -n 's/^  //p' "$_work/log" >"$_work/head"
fi
_code=$(sed -n 's/^HTTP[^ ]* \([0-9]*\).*/\1/p' "$_work/head" | tail -n 1)`,
		hasCurl, shell.Print(h.curlConfig(r, proxy)), curl, shell.Print(h.wgetConfig(r)), wget, exports, shell.Print([]byte(r.url+"\n")))
	if h.Args.Flag("decompress") {
		s.addf(`if [ -s "$_work/body" ] && grep -qi '^content-encoding: *gzip[[:space:]]*$' "$_work/head"; then
	gzip -dc <"$_work/body" >"$_work/plain" && mv -f "$_work/plain" "$_work/body" || _whole=
fi`)
	}
	phrases := []string{"grep", "-oF"}
	for _, failure := range connectionFailures {
		phrases = append(phrases, "-e", failure.phrase)
	}
	s.note("exit", `echo "$_exit"`)
	s.note("whole", `printf %s "$_whole"`)
	s.note("trouble", `[ "$_whole" ] || { _code=; `+words.Join(phrases...)+` "$_work/log"; }`)
	s.note("head", `tr -d '\000' <"$_work/head"`)
	return nil
}

var curlQuoting = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)

func (h *httpClient) curlConfig(r httpRequest, proxy string) []byte {
	config := []byte("silent\nshow-error\nverbose\ngloboff\npath-as-is\nhttp1.1\n")
	set := func(name, text string) {
		config = fmt.Appendf(config, "%s = \"%s\"\n", name, curlQuoting.Replace(text))
	}
	set("url", r.url)
	set("request", r.method)
	set("connect-timeout", h.Args.Text("timeout"))
	set("speed-time", h.Args.Text("timeout"))
	set("speed-limit", "1")
	if set("proxy", proxy); proxy != "" {
		set("noproxy", "")
	}
	for _, name := range []string{"Accept", "Expect", "Proxy-Connection"} {
		if r.headers[name] == nil {
			set("header", name+":") // or curl would send its own
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.headers)) {
		if text := r.headers[name][0]; strings.TrimSpace(text) == "" {
			set("header", name+";")
		} else {
			set("header", name+": "+text)
		}
	}
	for option, name := range map[string]string{"client_cert": "cert", "client_key": "key", "ca_path": "cacert", "unix_socket": "unix-socket"} {
		if path := h.Args.Text(option); name == "cert" && path != "" {
			set(name, strings.NewReplacer(`\`, `\\`, ":", `\:`).Replace(path))
		} else if path != "" {
			set(name, path)
		}
	}
	if r.digest {
		config = append(config, "digest\n"...)
		set("user", h.Args.Text("url_username")+":"+h.Args.Text("url_password"))
	}
	if !h.Args.Flag("validate_certs") {
		config = append(config, "insecure\n"...)
	}
	return config
}

func (h *httpClient) wgetConfig(r httpRequest) []byte {
	config := []byte("verbose = off\nserver_response = on\ncontent_on_error = on\ntries = 1\nmax_redirect = 0\n" +
		"netrc = off\ncookies = off\nuse_proxy = off\niri = off\n")
	// A value has no escapes, and so cannot hold a line's end.
	set := func(name, text string) {
		config = fmt.Appendf(config, "%s = %s\n", name, strings.ReplaceAll(text, "\n", " "))
	}
	set("method", r.method)
	set("timeout", h.Args.Text("timeout"))
	for _, name := range slices.Sorted(maps.Keys(r.headers)) {
		set("header", name+": "+r.headers[name][0])
	}
	if r.digest {
		set("http_user", h.Args.Text("url_username"))
		set("http_password", h.Args.Text("url_password"))
	}
	if !h.Args.Flag("validate_certs") {
		set("check_certificate", "off")
	}
	return config
}

// proxyFor reads the environment as Python does, which is not as curl and wget do.
func (h *httpClient) proxyFor(to *url.URL) (string, error) {
	variable := func(name string) string {
		text, set := shell.Variable(h.environ, name)
		if !set {
			text, _ = shell.Variable(h.environ, strings.ToUpper(name))
		}
		return text
	}
	proxy := variable(to.Scheme + "_proxy")
	if proxy == "" || !h.Args.Flag("use_proxy") || variable("no_proxy") == "*" {
		return "", nil
	}
	for name := range strings.SplitSeq(strings.ToLower(variable("no_proxy")), ",") {
		name = "." + strings.TrimLeft(strings.TrimSpace(name), ".")
		host := "." + strings.ToLower(to.Host)
		if name != "." && (strings.HasSuffix(host, name) || strings.HasSuffix(strings.TrimSuffix(host, ":"+to.Port()), name)) {
			return "", nil
		}
	}
	if strings.Contains(proxy, "://") && !strings.HasPrefix(proxy, "http://") || h.Args.Has("unix_socket") {
		return "", declinef("a proxy that is not plain HTTP, or one along with unix_socket")
	}
	return proxy, nil
}
