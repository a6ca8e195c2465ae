package lookup

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/value"
)

func serve(w http.ResponseWriter, r *http.Request) {
	user, secret, sent := r.BasicAuth()
	switch r.URL.Path {
	case "/lines":
		fmt.Fprint(w, "a\r\nb\n")
	case "/moved":
		http.Redirect(w, r, "/headers", http.StatusFound)
	case "/headers":
		fmt.Fprint(w, r.Host, "|", r.UserAgent(), "|", r.Header.Get("Cache-Control"), "|", r.Header.Get("Token"), "|", user)
	case "/private":
		if !sent || secret != "hush" {
			w.Header().Set("WWW-Authenticate", `Basic realm="x"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, user)
	case "/silent":
		<-r.Context().Done()
	default:
		http.NotFound(w, r)
	}
}

func TestURLs(t *testing.T) {
	plain, secure := httptest.NewServer(http.HandlerFunc(serve)), httptest.NewUnstartedServer(http.HandlerFunc(serve))
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer plain.Close()
	defer secure.Close()
	host := plain.Listener.Addr().String()
	c := project(t, map[string]string{
		"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})), "ansible.cfg": "[url_lookup]\nagent=ours",
		"home/.netrc": "# mine\nmachine other login a password b\nmachine 127.0.0.1\n login netrc password \"hush\"\n",
	}, "http_proxy="+plain.URL)
	check(t, c, value.MapOf("u", plain.URL, "s", secure.URL), map[string]string{
		`q('url', u ~ '/lines'), q('url', u ~ '/lines', split_lines=false)`:                  `[['a', 'b'], ['a\r\nb\n']]`,
		`q('url', u ~ '/moved', headers={'Token': 1}, force=true, use_netrc=false)`:          `['` + host + `|ours|no-cache|1|']`,
		`q('url', u ~ '/moved', headers={'Token': 1}, unredirected_headers=['token'])`:       `['` + host + `|ours|||netrc']`,
		`q('url', u ~ '/moved', follow_redirects='none')`:                                    `! HTTP Error 302`,
		`q('url', u ~ '/headers', u ~ '/private', username='me', password='hush')`:           `['` + host + `|ours|||', 'me']`,
		`q('url', u ~ '/headers', username='me', force_basic_auth=true, http_agent='x')`:     `['` + host + `|x|||me']`,
		`q('url', 'http://behind.invalid/headers')`:                                          `['behind.invalid|ours|||']`,
		`q('url', u ~ '/silent', timeout=0.01)`:                                              `! timeout`,
		`q('url', s ~ '/lines')`:                                                             `! certificate`,
		`q('url', s ~ '/lines', ca_path='ca.pem'), q('url', s ~ '/lines', validate_certs=0)`: `[['a', 'b'], ['a', 'b']]`,
	})
	for _, address := range []string{"http://me:secret@" + host + "/private?secret", "http://me:secret@[", "gopher://me:secret@" + host} {
		if _, err := c.run("url", []any{address}, nil, nil); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", address, err)
		}
	}
}
