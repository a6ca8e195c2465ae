package modules

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
)

// withHTTP adds the options that get_url and uri share.
func withHTTP(options ...argspec.Option) []argspec.Option {
	return withAttributes(append(options, []argspec.Option{
		{Name: "url", Required: true}, {Name: "url_password", Aliases: []string{"password"}, Secret: true},
		{Name: "headers", Type: argspec.Dict}, {Name: "unredirected_headers", Type: argspec.List, Elements: argspec.Str},
		{Name: "http_agent", Default: "ansible-httpget"}, {Name: "client_cert", Type: argspec.Path}, {Name: "client_key", Type: argspec.Path},
		{Name: "force", Type: argspec.Bool}, {Name: "force_basic_auth", Type: argspec.Bool},
		{Name: "decompress", Type: argspec.Bool, Default: true}, {Name: "validate_certs", Type: argspec.Bool, Default: true},
		{Name: "use_netrc", Type: argspec.Bool, Default: true}, {Name: "use_proxy", Type: argspec.Bool, Default: true},
	}...)...)
}

// httpClient makes a task's requests from the host, each in a round trip. It follows redirects and answers
// challenges itself, since curl and wget would do that otherwise than Ansible.
type httpClient struct {
	*Call
	environ []string
	headers http.Header
	// redirects is as in the option follow_redirects.
	redirects string
	cookies   cookieJar
	// sent says that a server may have had a request, so that it is too late to decline.
	sent bool
}

// httpRequest is one request, and the shell text around it.
type httpRequest struct {
	url, method string
	headers     http.Header
	body        *source
	digest      bool
	// before starts the survey. It sets $_header to one more header or to nothing, or ends with the note "needless".
	before func() *survey
	// after may read the status in $_code and the files head and body in $_work.
	after func(*survey)
}

// httpReply is the last reply, and the change that may follow it.
type httpReply struct {
	*change
	url string
	// status is -1 if there was no whole reply.
	status  int
	message string
	headers []httpHeader
	elapsed int64
}

type httpHeader struct{ name, text string }

var (
	plainURL    = lazyregexp.New(`^https?://[\w.:\[\]-]+(?:[/?#][!-~]*)?$`)
	headerName  = lazyregexp.New(`^[\w!#$%&'*+.^|~-]+$`)
	headerText  = lazyregexp.New(`^[\t -~]*$`)
	basicRealm  = lazyregexp.New(`(?i)(?:^|,)\s*basic\s+realm=`)
	digestRealm = lazyregexp.New(`(?i)^digest\s`)
)

func (c *Call) newHTTPClient(redirects string) (*httpClient, error) {
	if c.Job.Limit > 0 && c.Job.Poll == 0 {
		return nil, declinef("a request that is not waited for")
	} else if c.Args.Int("timeout") <= 0 {
		return nil, declinef("a timeout that is not positive")
	}
	h := &httpClient{Call: c, redirects: redirects, headers: http.Header{"Accept-Encoding": {"identity"}, "Connection": {"close"}}}
	if h.headers.Set("User-Agent", c.Args.Text("http_agent")); c.Args.Flag("force") {
		h.headers.Set("Cache-Control", "no-cache")
	}
	if c.Args.Flag("force_basic_auth") && c.Args.Text("url_username") != "" {
		h.headers.Set("Authorization", h.basicAuthorization())
	}
	if given, ok := c.Args.Value("headers").(*value.Map); ok {
		for _, e := range given.Entries() {
			text, isText := value.Hash(e.Value).(string)
			if number, isNumber := e.Value.(int64); isNumber {
				text, isText = value.Str(number), true
			}
			if !isText {
				return nil, declinef("a header that is neither text nor a whole number")
			}
			h.headers.Set(e.Name(), text)
		}
	}
	for name, texts := range h.headers {
		if !headerName().MatchString(name) || !headerText().MatchString(texts[0]) || name == "Content-Length" || name == "Transfer-Encoding" {
			return nil, declinef("a header that is not plain ASCII, or that frames the body")
		}
	}
	var err error
	h.environ, err = c.Host.Environ(c.Ctx)
	return h, err
}

func (h *httpClient) basicAuthorization() string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(h.Args.Text("url_username")+":"+h.Args.Text("url_password")))
}

// fetch returns the reply that redirects and logins end in. The caller must see to its dropScratch.
func (h *httpClient) fetch(r httpRequest) (*httpReply, error) {
	origin, err := url.Parse(r.url)
	if err != nil || !plainURL().MatchString(r.url) {
		return nil, declinef("a URL that is not plain HTTP or HTTPS, or that holds a login")
	}
	r.headers = h.headers.Clone()
	start, visits := time.Now(), map[string]int{}
	for {
		reply, err := h.authenticated(r, origin.Host)
		var declined Declined
		if errors.As(err, &declined) && h.sent {
			return nil, failf("cannot go on after the first request: %s", declined.Reason)
		} else if err != nil {
			return nil, err
		}
		reply.elapsed = int64(time.Since(start).Seconds())
		next := reply.location()
		if !h.follows(r.method, reply.status) || !plainURL().MatchString(next) {
			return reply, nil
		} else if visits[next]++; visits[next] > 4 || len(visits) > 10 {
			reply.message = strings.Replace(reply.message, ": ",
				": The HTTP server returned a redirect error that would lead to an infinite loop.\nThe last 30x error message was:\n", 1)
			return reply, nil
		}
		reply.dropScratch()
		for _, name := range h.Args.Texts("unredirected_headers") {
			r.headers.Del(name)
		}
		if r.url = next; reply.status < http.StatusTemporaryRedirect {
			r.body = nil
			r.headers.Del("Content-Type")
			if r.method == http.MethodPost || r.method != http.MethodHead && reply.status != http.StatusMovedPermanently {
				r.method = http.MethodGet
			}
		}
	}
}

func (h *httpClient) follows(method string, status int) bool {
	if !slices.Contains([]int{301, 302, 303, 307, 308}, status) || h.redirects == "none" || h.redirects == "no" {
		return false
	}
	return method == http.MethodGet || method == http.MethodHead || h.redirects == "all" || h.redirects == "yes" ||
		h.redirects == "urllib2" && method == http.MethodPost && status < http.StatusTemporaryRedirect
}

// authenticated makes a request, and again with the login if the server that the task names asks for one.
func (h *httpClient) authenticated(r httpRequest, origin string) (*httpReply, error) {
	to, err := url.Parse(r.url)
	if err != nil {
		return nil, failf("the server redirects to what is not a URL")
	}
	reply, err := h.exchange(r, to)
	if err != nil || reply.status != http.StatusUnauthorized || to.Host != origin || h.Args.Text("url_username") == "" || h.Args.Flag("force_basic_auth") {
		return reply, err
	}
	switch challenges := reply.all("www-authenticate"); {
	case slices.ContainsFunc(challenges, digestRealm().MatchString):
		r.digest = true
	case slices.ContainsFunc(challenges, basicRealm().MatchString):
		r.headers = r.headers.Clone()
		r.headers.Set("Authorization", h.basicAuthorization())
	default:
		return reply, nil
	}
	reply.dropScratch()
	return h.exchange(r, to)
}

// parse reads the last of the heads that a program has saved: others may be a proxy's, or provisional.
func (r *httpReply) parse(heads string) {
	reason := ""
	for line := range strings.Lines(heads) {
		runes := make([]rune, len(line)) // headers are Latin-1
		for i := range runes {
			runes[i] = rune(line[i])
		}
		line = strings.TrimRight(string(runes), "\r\n")
		name, text, isField := strings.Cut(line, ":")
		switch last := len(r.headers) - 1; {
		case strings.HasPrefix(line, "HTTP/"):
			parts := append(strings.SplitN(line, " ", 3), "", "")
			_, _ = fmt.Sscan(parts[1], &r.status) // without a number, there is no reply
			reason, r.headers = strings.TrimSpace(parts[2]), nil
		case strings.IndexAny(line, " \t") == 0 && last >= 0:
			r.headers[last].text += "\r\n" + line
		case isField:
			r.headers = append(r.headers, httpHeader{strings.ToLower(name), strings.TrimLeft(text, " \t")})
		}
	}
	if r.message = fmt.Sprintf("HTTP Error %d: %s", r.status, reason); r.succeeded() {
		r.message = fmt.Sprintf("OK (%s bytes)", append(r.all("content-length"), "unknown")[0])
	}
}

func (r *httpReply) succeeded() bool { return r.status/100 == 2 }

// all returns the values of a header, whose name is in lower case.
func (r *httpReply) all(name string) (texts []string) {
	for _, header := range r.headers {
		if header.name == name {
			texts = append(texts, header.text)
		}
	}
	return texts
}

func (r *httpReply) first(name string) string { return append(r.all(name), "")[0] }

// location returns that header as a whole URL, or nothing.
func (r *httpReply) location() string {
	text := strings.ReplaceAll(strings.TrimSpace(r.first("location")), " ", "%20")
	if text == "" || plainURL().MatchString(text) {
		return text
	}
	if base, err := url.Parse(r.url); err == nil {
		if whole, err := base.Parse(text); err == nil {
			return whole.String()
		}
	}
	return text
}

// concealPassword takes the password out of the result, and out of the error that it returns, as Ansible does.
func (c *Call) concealPassword(err error) error {
	password := c.Args.Text("url_password")
	if password == "" {
		return err
	}
	var conceal func(v any) any
	conceal = func(v any) any {
		switch v := v.(type) {
		case string:
			if v == password {
				return "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"
			}
			return strings.ReplaceAll(v, password, "********")
		case *value.List:
			for i, item := range v.Items {
				v.Items[i] = conceal(item)
			}
		case *value.Map:
			for _, e := range v.Entries() {
				v.Put(e.Key, conceal(e.Value))
			}
		}
		return v
	}
	if conceal(c.Result); err == nil || errors.As(err, new(Declined)) || fault.IsUnreachable(err) || !strings.Contains(err.Error(), password) {
		return err
	}
	return failf("%s", conceal(err.Error()))
}
