package modules

import (
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pinhop/pinhop/internal/argspec"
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
