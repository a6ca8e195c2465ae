package modules

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
)

// webBed is a host with one program for HTTP, whose arguments are recorded, and a server.
type webBed struct {
	*fileBed
	url      string
	requests atomic.Int64
}

func (w *webBed) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	w.requests.Add(1)
	switch user, password, _ := in.BasicAuth(); in.URL.Path {
	case "/file":
		http.ServeContent(out, in, "", time.Unix(1e9, 0), strings.NewReader("hello"))
	case "/sums":
		fmt.Fprintf(out, "00  other\n%s *file\n", textSource("hello").sha1)
	case "/moved":
		http.SetCookie(out, &http.Cookie{Name: "seen", Value: "1"})
		http.Redirect(out, in, in.FormValue("to"), http.StatusFound)
	case "/packed":
		out.Header().Set("Content-Encoding", "gzip")
		packer := gzip.NewWriter(out)
		fmt.Fprint(packer, "hello")
		packer.Close()
	case "/short":
		out.Header().Set("Content-Length", "10")
		fmt.Fprint(out, "hello")
	case "/private":
		if user != "me" || password != `hush" \` {
			out.Header().Set("WWW-Authenticate", `Basic realm="here"`)
			out.WriteHeader(http.StatusUnauthorized)
			return
		}
		fallthrough
	case "/echo":
		body, _ := io.ReadAll(in.Body) // the test compares what has come
		out.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(out).Encode([]string{in.Method, string(body), in.Header.Get("X-Token"), in.Header.Get("Cookie"), password})
	default:
		http.NotFound(out, in)
	}
}

func eachWebBed(t *testing.T, test func(w *webBed)) {
	t.Parallel()
	toolsets := testbed.Toolsets(t)
	for _, row := range [][2]string{{"dash", "curl"}, {"bash", "curl"}, {"busybox", "curl"}, {"busybox", "wget"}} {
		t.Run(row[0]+" "+row[1], func(t *testing.T) {
			t.Parallel()
			tools := toolsets[row[0]]
			if row[1] == "wget" { // BusyBox's shell would prefer its own
				tools.Shell = toolsets["dash"].Shell
			}
			w := &webBed{fileBed: newFileBed(t, tools)}
			w.put(w.bin, row[1], fmt.Sprintf("#!/bin/sh\necho \"$*\" >>%s/arguments\nexec %s \"$@\"\n", operand(w.project), testbed.Program(t, row[1])), 0o755)
			server := httptest.NewServer(w)
			defer server.Close()
			w.url = server.URL
			test(w)

			arguments, err := os.ReadFile(w.project + "/arguments")
			testbed.Must(t, err)
			w.same("a secret in "+string(arguments), strings.Contains(string(arguments), "hush"), false)
			w.same("litter", w.listing(w.temp), "")
		})
	}
}

func TestGetURLDownloadsWhatIsNew(t *testing.T) {
	eachWebBed(t, func(w *webBed) {
		file, sum := w.url+"/file", "sha1:"+textSource("hello").sha1
		w.converges("get_url", "url", file, "dest", "-a b", "mode", "600")
		w.converges("get_url", "url", file, "dest", "summed", "mode", "600", "checksum", sum)
		w.requests.Store(0)
		w.same("msg", w.runIn(1, "get_url", "url", file, "dest", "summed", "checksum", sum).Value("msg"), "file already exists")
		w.same("requests", w.requests.Load(), int64(0))
		w.same("changed", w.runIn(1, "get_url", "url", w.url+"/packed", "dest", "summed", "force", true).Value("changed"), false)
		w.run("get_url", "url", w.url+"/moved?to=/file", "dest", w.host, "mode", "640", "checksum", sum)
		w.same("changed", w.run("get_url", "url", file, "dest", "file", "checksum", "sha1:"+w.url+"/sums").Value("changed"), false)
		w.holds(`-a b 600 "hello"`, `file 640 "hello"`, `summed 600 "hello"`)

		w.fails("did not match", "get_url", "url", w.url+"/sums", "dest", "file", "checksum", "md5:00")
		w.fails("Incomplete read", "get_url", "url", w.url+"/short", "dest", "new")
		w.same("status_code", w.fails("Request failed", "get_url", "url", w.url+"/none", "dest", "new").Value("status_code"), int64(404))
	})
}

func TestURISendsAndReports(t *testing.T) {
	eachWebBed(t, func(w *webBed) {
		token := value.MapOf("x-token", `hush "\ $(a)`)
		for _, row := range []struct {
			want  string
			trips int64
			args  []any
		}{
			{`['GET', '', '', '', '']`, 1, []any{"url", w.url + "/echo?hush=[1]"}},
			{`['PUT', '@hush\x00\n', 'hush "\\ $(a)', '', '']`, 1, []any{"method", "put", "body", "@hush\x00\n", "headers", token}},
			{`['POST', '{"a": null}', '', '', '']`, 1, []any{"method", "POST", "body", value.MapOf("a", nil), "body_format", "json"}},
			{`['POST', 'a=b+%26', '', '', '']`, 1, []any{"method", "POST", "body", value.MapOf("a", "b &"), "body_format", "form-urlencoded"}},
			{`['POST', '', '', '', '']`, 1, []any{"method", "POST"}},
			{`['GET', '', '', 'seen=1', '']`, 2, []any{"url", w.url + "/moved?to=echo", "headers", token, "unredirected_headers", "X-TOKEN"}},
			{`['GET', '', '', '', 'VALUE_SPECIFIED_IN_NO_LOG_PARAMETER']`, 2, []any{"url", w.url + "/private", "user", "me", "password", `hush" \`}},
		} {
			result := w.runIn(row.trips, "uri", append([]any{"url", w.url + "/echo"}, row.args...)...)
			w.same(fmt.Sprint(row.args), value.Repr(result.Value("json")), row.want)
		}
		w.same("content", w.run("uri", "url", w.url+"/packed", "return_content", true).Value("content"), "hello")
		w.same("status", w.run("uri", "url", w.url+"/file", "method", "HEAD").Value("status"), int64(200))
		w.runIn(2, "uri", "url", w.url+"/file", "dest", "saved", "mode", "600")
		w.same("changed", w.runIn(1, "uri", "url", w.url+"/file", "dest", "saved", "status_code", "200,304").Value("changed"), false)
		w.holds(`saved 600 "hello"`)

		w.fails("302 and not [200]", "uri", "url", w.url+"/moved?to=/echo", "method", "POST")
		w.fails("401 and not [200]", "uri", "url", w.url+"/private", "user", "me", "password", "wrong")
		closed := httptest.NewServer(w)
		closed.Close()
		w.fails("-1 and not [200]: Request failed: <urlopen error [Errno 111] Connection refused>", "uri", "url", closed.URL)
	})
}

func TestRequestsAreDeclinedBeforeAnyIsSent(t *testing.T) {
	eachWebBed(t, func(w *webBed) {
		secure := httptest.NewUnstartedServer(w)
		secure.Config.ErrorLog = log.New(io.Discard, "", 0)
		secure.StartTLS()
		defer secure.Close()
		w.symlink(w.host, "link", "none")
		w.declinesFor("secure connection", "uri", "url", secure.URL+"/file")
		w.declinesFor("holds a login", "uri", "url", strings.Replace(w.url, "//", "//me:hush@", 1))
		w.declinesFor("form-multipart", "uri", "url", w.url, "body_format", "form-multipart", "body", value.MapOf("a", "b"))
		w.declinesFor("a header", "uri", "url", w.url, "headers", value.MapOf("a", "b\nc: d"))
		w.declinesFor("dest is a link", "get_url", "url", w.url+"/file", "dest", "link", "checksum", "sha1:"+w.url+"/sums")
		w.put(w.host, ".netrc", "default login me\n", 0o600)
		w.declinesFor(".netrc", "uri", "url", w.url)
		w.same("requests", w.requests.Load(), int64(0))
		w.run("uri", "url", secure.URL+"/file", "validate_certs", false, "use_netrc", false)

		bare := newFileBed(w.T, testbed.Toolsets(w.T)["busybox"])
		bare.declinesFor("neither curl nor GNU wget", "get_url", "url", w.url+"/file", "dest", "file")
	})
}
