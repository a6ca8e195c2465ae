package modules

import (
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/words"
)

func init() {
	register(&Module{Name: "uri", Async: true, run: func(c *Call) error { return c.concealPassword(uri(c)) }, Spec: argspec.Spec{
		Options: withHTTP([]argspec.Option{
			{Name: "method", Default: "GET"}, {Name: "url_username", Aliases: []string{"user"}}, {Name: "timeout", Type: argspec.Int, Default: int64(30)},
			{Name: "body", Type: argspec.Raw}, {Name: "src"}, {Name: "remote_src", Type: argspec.Bool},
			{Name: "body_format", Default: "raw", Choices: []any{"form-urlencoded", "json", "raw", "form-multipart"}},
			{Name: "follow_redirects", Default: "safe", Choices: []any{"all", "no", "none", "safe", "urllib2", "yes"}},
			{Name: "status_code", Type: argspec.List, Elements: argspec.Int, Default: int64(http.StatusOK)},
			{Name: "return_content", Type: argspec.Bool}, {Name: "dest", Type: argspec.Path},
			{Name: "creates", Type: argspec.Path}, {Name: "removes", Type: argspec.Path},
			{Name: "ca_path", Type: argspec.Path}, {Name: "unix_socket", Type: argspec.Path},
		}...),
		Exclusive: [][]string{{"body", "src"}},
	}})
}

var (
	plainMethod = lazyregexp.New(`^[A-Z]+$`)
	jsonType    = lazyregexp.New(`(?i)^[^/;]+/(?:[^;]*\+)?(?:json|javascript)\s*(?:;|$)`)
)

// uriCall is a run of uri.
type uriCall struct {
	*httpClient
	dest     string
	accepted []string // statuses
}

func uri(c *Call) error {
	if c.Check {
		c.set("skipped", true, "msg", "This action (uri) does not support check mode.")
		return nil
	}
	client, err := c.newHTTPClient(c.Args.Text("follow_redirects"))
	if err != nil {
		return err
	}
	u := &uriCall{httpClient: client, dest: c.Args.Text("dest"), accepted: c.Args.Texts("status_code")}
	request := httpRequest{url: c.Args.Text("url"), method: strings.ToUpper(c.Args.Text("method")), before: u.surveyCall, after: u.examineReply}
	if request.body, err = u.requestBody(); err != nil {
		return err
	} else if !plainMethod().MatchString(request.method) || request.method == http.MethodHead && request.body != nil {
		return declinef("a method that is not one word, or HEAD with a body")
	}
	if u.dest != "" {
		defer c.Run.Lock(u.dest)()
	}
	reply, err := u.fetch(request)
	if err != nil {
		return err
	}
	defer reply.dropScratch()
	if why := reply.view.notes["needless"]; why != "" {
		c.set("stdout", why)
		return nil
	}
	return u.conclude(reply)
}

// requestBody returns the body, or nil, and sets the header for its format.
func (u *uriCall) requestBody() (*source, error) {
	body, format := u.Args.Value("body"), u.Args.Text("body_format")
	if kind := map[string]string{"json": "application/json", "form-urlencoded": "application/x-www-form-urlencoded"}[format]; kind != "" && u.headers["Content-Type"] == nil {
		u.headers.Set("Content-Type", kind)
	}
	text, isText := value.Hash(body).(string)
	switch {
	case format == "form-multipart":
	case u.Args.Text("src") != "":
		return u.fileBody(u.Args.Text("src"))
	case isText:
		return textSource(text), nil
	case format == "json":
		return textSource(string(value.JSON{ASCII: true}.Append(nil, body))), nil
	case format == "form-urlencoded":
		if text, ok := formEncoded(body); ok {
			return textSource(text), nil
		}
	case body == nil:
		return nil, nil
	}
	return nil, declinef("this body in the format %s", format)
}

func (u *uriCall) fileBody(src string) (*source, error) {
	if u.Args.Flag("remote_src") {
		path, err := u.Host.Expand(u.Ctx, src)
		return &source{remote: path}, err
	}
	path, err := u.Controller.Find("files", src)
	if err != nil {
		return nil, err
	} else if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, declinef("src is not a regular file")
	}
	return u.localSource(path)
}

// formEncoded takes a map or a list of pairs, whose values are scalars or lists of them.
func formEncoded(body any) (string, bool) {
	pairs, ok := value.Items(body)
	if fields, isMap := body.(*value.Map); isMap {
		pairs, ok = nil, true
		for _, e := range fields.Entries() {
			pairs = append(pairs, value.ListOf([]any{e.Key, e.Value}))
		}
	}
	var encoded []string
	for _, pair := range pairs {
		parts, isPair := value.Items(pair)
		if !isPair || len(parts) != 2 {
			return "", false
		}
		values, isList := value.Items(parts[1])
		if !isList {
			values = parts[1:]
		}
		for _, v := range values {
			if _, isScalar := value.Text(v); v != nil && !isScalar {
				return "", false
			} else if v != nil {
				encoded = append(encoded, url.QueryEscape(value.Str(parts[0]))+"="+url.QueryEscape(value.Str(v)))
			}
		}
	}
	return strings.Join(encoded, "&"), ok
}

func (u *uriCall) surveyCall() *survey {
	s := new(survey)
	if s.addf("_header="); u.dest != "" {
		s = u.surveyTarget(u.dest)
		u.askIfModified(s, u.dest)
	}
	for _, guard := range []struct{ option, test, verdict string }{{"creates", "! -e", "exists"}, {"removes", "-e", "does not exist"}} {
		if path := u.Args.Text(guard.option); u.Args.Has(guard.option) && !u.sent {
			s.addf("[ %s %s ] || {", guard.test, operand(path))
			s.note("needless", "printf %s "+words.Join(fmt.Sprintf("skipped, since '%s' %s", path, guard.verdict))+"; exit; }")
		}
	}
	return s
}

// examineReply keeps the body if it is to be saved, and reads it if the result may show it.
func (u *uriCall) examineReply(s *survey) {
	if u.dest != "" {
		compareBody(s, u.dest)
		s.keepScratch(bodyDiffers + ` && [ "$_code" != 304 ] && case ' ` + strings.Join(u.accepted, " ") + ` ' in *" $_code "*) ;; *) false; esac`)
	}
	if u.Args.Flag("return_content") {
		s.read(`cat "$_work/body"`)
	} else {
		s.read(`case $_code in 2*) grep -qiE '^content-type:.*(json|javascript)' "$_work/head"; esac && cat "$_work/body"`)
	}
}

func (u *uriCall) conclude(reply *httpReply) error {
	accepted := slices.Contains(u.accepted, strconv.Itoa(reply.status))
	u.setReply(reply)
	content := reply.view.content
	if _, parameters, err := mime.ParseMediaType(reply.first("content-type")); err == nil && parameters["charset"] != "" {
		u.Args.Put("charset", parameters["charset"])
		if text, err := u.decode("charset", content); err == nil {
			content = text
		}
	}
	isJSON := jsonType().MatchString(reply.first("content-type"))
	if isJSON {
		if parsed, err := value.ParseReply(content); err == nil {
			u.set("json", parsed)
		}
	}
	if u.Args.Flag("return_content") {
		u.set("content", content)
	} else if accepted && !isJSON && !reply.succeeded() && reply.status > 0 {
		u.set("body", content)
	}

	if u.dest != "" {
		if err := u.save(reply, accepted && reply.status > 0 && reply.status != http.StatusNotModified); err != nil {
			return err
		}
	}
	if !accepted {
		return failf("Status code was %d and not [%s]: %s", reply.status, strings.Join(u.accepted, ", "), reply.message)
	}
	u.set("msg", reply.message)
	return nil
}

// setReply reports all but the body. As in Ansible, an error has no cookies, nor the URL that it came from.
func (u *uriCall) setReply(reply *httpReply) {
	for _, header := range reply.headers {
		key := strings.ReplaceAll(header.name, "-", "_")
		switch {
		case slices.Contains([]string{"failed", "skipped", "unreachable", "rc", "warnings"}, key) || strings.HasPrefix(key, "ansible_") || strings.HasPrefix(key, "_ansible_"):
			// A server has no say in how the task has ended.
		case key == "location":
			if location := reply.location(); location != "" {
				u.set(key, location)
			}
		case reply.succeeded():
			u.set(key, strings.Join(reply.all(header.name), ", "))
		default:
			u.set(key, header.text)
		}
	}
	address := u.Args.Text("url")
	if reply.succeeded() {
		cookies := new(value.Map)
		for _, cookie := range u.cookies {
			cookies.Put(cookie.name, cookie.text)
		}
		address = reply.url
		u.set("cookies", cookies, "cookies_string", u.cookies.String())
	}
	u.set("changed", false, "url", address, "redirected", address != u.Args.Text("url"), "status", int64(reply.status), "elapsed", reply.elapsed)
}

// save reports dest, after putting the body there if that is wanted. Ansible calls that a change even if it is none.
func (u *uriCall) save(reply *httpReply, wanted bool) error {
	old, err := reply.target(u.dest)
	if err != nil {
		return err
	}
	switch mode := u.Args.Value("mode"); {
	case !wanted:
	case reply.scratch == "":
		err = reply.attribute(old, mode, nil)
	default:
		err = reply.write(old.path, &write{source: reply.saved(), old: old, mode: mode})
	}
	if err != nil {
		return err
	} else if err := reply.finish(old.path); err != nil {
		return err
	}
	u.set("path", old.path, "changed", wanted)
	return nil
}
