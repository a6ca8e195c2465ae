package modules

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// cookieJar holds the cookies of one task, in the order in which they came. Unlike Go's, it can list
// them, and keeps their values as they were written.
type cookieJar []jarCookie

type jarCookie struct {
	name, text, domain, path string
	secure                   bool
}

func inDomain(host, domain string) bool {
	return strings.HasSuffix("."+strings.ToLower(host), "."+domain)
}

// store takes the values of Set-Cookie in a reply.
func (j *cookieJar) store(from *url.URL, lines []string) {
	for _, line := range lines {
		pair, attributes, _ := strings.Cut(line, ";")
		name, text, _ := strings.Cut(pair, "=")
		cookie := jarCookie{name: strings.TrimSpace(name), text: strings.TrimSpace(text), domain: strings.ToLower(from.Hostname())}
		cookie.path = folderOf("/" + strings.TrimPrefix(from.EscapedPath(), "/") + "x")
		expired, aged := false, false
		for attribute := range strings.SplitSeq(attributes, ";") {
			key, text, _ := strings.Cut(attribute, "=")
			switch text = strings.TrimSpace(text); strings.ToLower(strings.TrimSpace(key)) {
			case "domain":
				cookie.domain = strings.ToLower(strings.TrimPrefix(text, "."))
			case "path":
				cookie.path = text
			case "secure":
				cookie.secure = true
			case "max-age":
				seconds, err := strconv.Atoi(text)
				expired, aged = err != nil || seconds <= 0, true
			case "expires":
				if until, err := http.ParseTime(strings.ReplaceAll(text, "-", " ")); err == nil && !aged {
					expired = until.Before(time.Now())
				}
			}
		}
		if cookie.name == "" || !inDomain(from.Hostname(), cookie.domain) {
			continue
		}
		*j = slices.DeleteFunc(*j, func(old jarCookie) bool {
			return old.name == cookie.name && old.domain == cookie.domain && old.path == cookie.path
		})
		if !expired {
			*j = append(*j, cookie)
		}
	}
}

// header returns the value of Cookie for a request.
func (j cookieJar) header(to *url.URL) string {
	return slices.DeleteFunc(slices.Clone(j), func(cookie jarCookie) bool {
		return !inDomain(to.Hostname(), cookie.domain) || cookie.secure && to.Scheme != "https" || !headerText().MatchString(cookie.name+cookie.text) ||
			!strings.HasPrefix(to.EscapedPath()+"/", strings.TrimSuffix(cookie.path, "/")+"/")
	}).String()
}

func (j cookieJar) String() string {
	pairs := make([]string, len(j))
	for i, cookie := range j {
		pairs[i] = cookie.name + "=" + cookie.text
	}
	return strings.Join(pairs, "; ")
}
