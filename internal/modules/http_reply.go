package modules

import (
	"fmt"
	"net/url"
	"strings"
)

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
