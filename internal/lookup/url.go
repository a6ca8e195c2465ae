package lookup

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	plugins["url"] = plugin{outside: true, acts: true, run: urls, options: []argspec.Option{
		{Name: "split_lines", Type: argspec.Bool, Default: true}, {Name: "headers", Type: argspec.Dict},
		{Name: "http_agent", Default: "ansible-httpget"}, {Name: "force", Type: argspec.Bool}, {Name: "timeout", Type: argspec.Float, Default: 10.0},
		{Name: "username"}, {Name: "password", Secret: true}, {Name: "force_basic_auth", Type: argspec.Bool},
		{Name: "use_netrc", Type: argspec.Bool, Default: true}, {Name: "use_gssapi", Type: argspec.Bool},
		{Name: "validate_certs", Type: argspec.Bool, Default: true}, {Name: "ca_path"}, {Name: "ciphers", Type: argspec.List},
		{Name: "use_proxy", Type: argspec.Bool, Default: true}, {Name: "unix_socket"}, {Name: "unredirected_headers", Type: argspec.List},
		{Name: "follow_redirects", Default: "urllib2", Choices: []any{"urllib2", "all", "safe", "none", "yes", "no"}},
	}}
}

// urlSettings names the options that a variable, the environment or ansible.cfg can also give, and what they are called there.
var urlSettings = map[string]string{
	"ca_path": "", "ciphers": "", "follow_redirects": "", "force": "", "force_basic_auth": "", "http_agent": "agent", "timeout": "",
	"unix_socket": "", "unredirected_headers": "unredir_headers", "use_gssapi": "", "use_netrc": "",
}

func urls(c *call) ([]any, error) {
	options := new(value.Map)
	for option, name := range urlSettings {
		name = cmp.Or(name, option)
		key := "url_lookup." + strings.Replace(name, "unredir_", "unredirected_", 1)
		v, _, err := c.resolve(setting{argspec.Raw, nil, "ANSIBLE_LOOKUP_URL_" + strings.ToUpper(name), key, "ansible_lookup_url_" + name})
		if options.Put(option, v); err != nil {
			return nil, err
		}
	}
	options.Update(c.given)
	if err := c.set(options); err != nil {
		return nil, err
	} else if c.args.Flag("use_gssapi") {
		return nil, c.lacks(c.failf("pinhop does not support use_gssapi"))
	} else if len(c.args.Texts("ciphers")) > 0 {
		return nil, c.lacks(c.failf("pinhop does not support ciphers"))
	}
	client, err := c.client()
	if err != nil {
		return nil, err
	}
	return eachTerm(func(c *call, address string) ([]any, error) {
		u, err := url.Parse(strings.TrimSpace(address))
		if err != nil {
			return nil, c.failf("a term is not a URL")
		}
		body, err := c.fetch(client, *u)
		if withURL := new(url.Error); errors.As(err, &withURL) {
			err = withURL.Err
		}
		if err != nil { // the login and the query may be secrets
			shown, what := u.Scheme+"://"+u.Host+u.Path, "Failed lookup url for"
			if strings.HasPrefix(err.Error(), "HTTP Error") {
				what = "Received HTTP error for"
			}
			return nil, c.failedAs(c.failf("%s: %v", shown, err), "%s %s : %v", what, shown, err)
		} else if c.args.Flag("split_lines") {
			return splitLines(string(body)), nil
		}
		return []any{string(body)}, nil
	})(c)
}

func (c *call) fetch(client *http.Client, u url.URL) ([]byte, error) {
	if u.Scheme == "file" {
		return textfile.Bytes(u.Path)
	}
	login, atOnce := u.User, c.args.Flag("force_basic_auth")
	if u.User = nil; c.args.Text("username") != "" {
		login = url.UserPassword(c.args.Text("username"), c.args.Text("password"))
	} else if login == nil && c.args.Flag("use_netrc") {
		login, atOnce = netrcLogin(c.Config.Caller, u.Hostname()), true
	}
	var first *url.Userinfo
	if atOnce {
		first, login = login, nil
	}
	response, err := c.get(client, &u, first)
	// The login is for the server that was named, and not for one that it redirects to.
	if err == nil && response.StatusCode == http.StatusUnauthorized && login != nil && response.Request.URL.Host == u.Host {
		response.Body.Close()
		challenges := strings.ToLower(strings.Join(response.Header.Values("WWW-Authenticate"), " "))
		if !strings.Contains(challenges, "basic") {
			return nil, errors.New("HTTP Error 401: the server does not ask for Basic authentication, and pinhop has no other; try force_basic_auth")
		}
		response, err = c.get(client, response.Request.URL, login)
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return nil, errors.New("HTTP Error " + strings.Replace(response.Status, " ", ": ", 1))
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, textfile.MaxSize+1))
	if len(body) > textfile.MaxSize {
		return nil, errors.New("the answer is larger than 256 MiB")
	}
	return body, err
}

func (c *call) get(client *http.Client, u *url.URL, login *url.Userinfo) (*http.Response, error) {
	request, err := http.NewRequestWithContext(c.Ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", c.args.Text("http_agent"))
	if c.args.Flag("force") {
		request.Header.Set("Cache-Control", "no-cache")
	}
	headers, _ := c.args.Value("headers").(*value.Map)
	for _, e := range headers.Entries() {
		request.Header.Set(e.Name(), value.Str(e.Value))
	}
	if request.Host = request.Header.Get("Host"); login != nil && request.Header.Get("Authorization") == "" {
		secret, _ := login.Password()
		request.SetBasicAuth(login.Username(), secret)
	}
	return client.Do(request)
}

func (c *call) client() (*http.Client, error) {
	caller := c.Config.Caller
	secure := &tls.Config{InsecureSkipVerify: !c.args.Flag("validate_certs")}
	if name := c.args.Text("ca_path"); name != "" {
		bundle, err := textfile.Bytes(c.Config.Ansible.Absolute(config.Setting{}, name))
		if secure.RootCAs = x509.NewCertPool(); err != nil || !secure.RootCAs.AppendCertsFromPEM(bundle) {
			return nil, c.failf("ca_path: cannot read certificates from %s", name)
		}
	}
	transport := &http.Transport{TLSClientConfig: secure, DialContext: c.dial, DisableKeepAlives: true}
	if c.args.Flag("use_proxy") && !c.args.Has("unix_socket") {
		either := func(name string) string { return cmp.Or(caller.Getenv(name), caller.Getenv(strings.ToUpper(name))) }
		proxy := (&httpproxy.Config{HTTPProxy: either("http_proxy"), HTTPSProxy: either("https_proxy"), NoProxy: either("no_proxy")}).ProxyFunc()
		transport.Proxy = func(request *http.Request) (*url.URL, error) { return proxy(request.URL) }
	}
	return &http.Client{Transport: transport, CheckRedirect: func(next *http.Request, before []*http.Request) error {
		if follow := c.args.Text("follow_redirects"); follow == "none" || follow == "no" || len(before) > 10 {
			return http.ErrUseLastResponse
		}
		for _, name := range append(c.args.Texts("unredirected_headers"), "Referer") {
			next.Header.Del(name)
		}
		return nil
	}}, nil
}

func (c *call) dial(ctx context.Context, network, address string) (net.Conn, error) {
	seconds, _ := value.Float(c.args.Value("timeout"))
	dialer := net.Dialer{Timeout: time.Duration(seconds * float64(time.Second))}
	if c.args.Has("unix_socket") {
		network, address = "unix", c.Config.Ansible.Absolute(config.Setting{}, c.args.Text("unix_socket"))
	}
	conn, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return impatient{conn, dialer.Timeout}, nil
}

// impatient limits each wait for data, and not the whole answer.
type impatient struct {
	net.Conn
	limit time.Duration
}

func (c impatient) Read(data []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(c.limit)); err != nil {
		return 0, err
	}
	return c.Conn.Read(data)
}
