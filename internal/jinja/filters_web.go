package jinja

import (
	"cmp"
	"html"
	"net/url"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
)

var (
	htmlTag       = lazyregexp.New(`(?s)<!--.*?-->|<.*?>`)
	percentEscape = lazyregexp.New(`%[[:xdigit:]]{2}`)
	urlParts      = lazyregexp.New(`(?s)^(?:([a-zA-Z][-+.a-zA-Z\d]*):)?(?://([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?$`)
	authority     = lazyregexp.New(`(?s)^(?:([^:]*?)(:.*)?(@))?(?:\[([^\]@]*)\]|([^:@]*))(?::([^@]*))?$`)
	linkInText    = lazyregexp.New(`^((?:\(|&lt;)*)(?:(https?://\S+?)|(www\.\S+?|[\w.-]+\.(?:com|net|org|int|edu|gov|info|mil)(?:/\S*?)?)|(?:mailto:)?(\S+@\w[\w.-]*\.\w+))((?:[).,]|&gt;)*)$`)
)

// markup is text that `escape` leaves as it is. To all else it is a string.
type markup string

var escapeHTML = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&#34;", "'", "&#39;").Replace

func init() {
	filters.add("", builtins{
		"safe(s)":        func(a *args) any { return markup(a.printed(0)) },
		"forceescape(s)": func(a *args) any { return markup(escapeHTML(a.printed(0))) },
		"escape|e(s!)": func(a *args) any {
			if safe, ok := force(a.v[0]).(markup); ok {
				return safe
			}
			return markup(escapeHTML(a.printed(0)))
		},
		"striptags(s)": onText(func(s string) string {
			return html.UnescapeString(strings.Join(strings.Fields(htmlTag().ReplaceAllString(s, "")), " "))
		}),
		"xmlattr(d~, autospace=True)":                                           xmlAttributes,
		"urlize(s, trim_url_limit=None, nofollow=False, target=None, rel=None)": urlize,
		"urlencode(v)":            urlEncode,
		"urlsplit(url, query='')": urlSplit,
		"urldecode(s)": onText(func(s string) string {
			return percentEscape().ReplaceAllStringFunc(strings.ReplaceAll(s, "+", " "), func(escape string) string {
				decoded, _ := url.PathUnescape(escape) // the pattern has checked it
				return decoded
			})
		}),
	})
	tests.add("", builtins{
		"escaped(v!)": func(a *args) any {
			_, safe := force(a.v[0]).(markup)
			return safe
		},
		"uri|url|urn(s, schemes=None)": func(a *args) any {
			m := urlParts().FindStringSubmatch(a.printed(0))
			scheme := strings.ToLower(m[1])
			return (!a.flag(1) || a.contains(a.v[1], scheme)) &&
				(a.name == "uri" || a.name == "urn" && scheme == "urn" || a.name == "url" && scheme != "" && (m[2] != "" || scheme == "file"))
		},
	})
}

func xmlAttributes(a *args) any {
	var out strings.Builder
	for _, e := range a.dict(a.v[0]).Entries() {
		if a.require(!strings.ContainsAny(e.Name(), " \t\n\r/>="), "a name is not fit for an attribute"); e.Value != nil && a.defined(e.Value) {
			out.WriteString(" " + escapeHTML(e.Name()) + `="` + escapeHTML(a.str(e.Value)) + `"`)
		}
	}
	if a.flag(1) {
		return markup(out.String())
	}
	return markup(strings.TrimPrefix(out.String(), " "))
}

func urlize(a *args) any {
	rel := append(strings.Fields(a.textOr(4, "")), "noopener")
	if a.flag(2) {
		rel = append(rel, "nofollow")
	}
	extra := ` rel="` + escapeHTML(a.join(distinct(a.sorted(value.ListOf(rel).Items, false, itself), itself), " ")) + `"`
	if a.v[3] != nil {
		extra += ` target="` + escapeHTML(a.text(3)) + `"`
	}
	return a.substitute(wrapChunk(), escapeHTML(a.printed(0)), func(chunk []string) string {
		m := linkInText().FindStringSubmatch(chunk[0])
		if m == nil {
			return chunk[0]
		} else if m[4] != "" {
			return m[1] + `<a href="mailto:` + m[4] + `">` + m[4] + "</a>" + m[5]
		}
		shown := []rune(m[2] + m[3])
		if limit := max(0, a.wholeOr(1, len(shown))); limit < len(shown) {
			shown = append(shown[:limit], []rune("...")...)
		}
		return m[1] + `<a href="` + cmp.Or(m[2], "https://"+m[3]) + `"` + extra + ">" + string(shown) + "</a>" + m[5]
	})
}

func urlEncode(a *args) any {
	if typeName(a.v[0]) == "str" || !isIterable(a.v[0]) {
		return strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(a.printed(0)))
	}
	rows := a.list(0)
	if m, ok := a.v[0].(*value.Map); ok {
		rows = pairs(m.Entries())
	}
	return a.join(mapped(rows, func(row any) any {
		pair := a.items(row)
		a.require(len(pair) == 2, "each item must be a pair")
		return url.QueryEscape(a.str(pair[0])) + "=" + url.QueryEscape(a.str(pair[1]))
	}), "&")
}

// urlSplit does not use net/url, which decodes and refuses much that Python passes as it is.
func urlSplit(a *args) any {
	m := urlParts().FindStringSubmatch(a.text(0))
	var user, password, host, port any
	if parts := authority().FindStringSubmatch(m[2]); parts != nil {
		if parts[3] != "" {
			user = parts[1]
		}
		if parts[2] != "" {
			password = parts[2][1:]
		}
		if name := parts[4] + parts[5]; name != "" {
			host = strings.ToLower(name)
		}
		if parts[6] != "" {
			n, err := strconv.ParseUint(parts[6], 10, 16)
			a.require(err == nil, "the port is not a number up to 65535")
			port = int64(n)
		}
	}
	all := value.MapOf("fragment", m[5], "hostname", host, "netloc", m[2], "password", password, "path", m[3],
		"port", port, "query", m[4], "scheme", strings.ToLower(m[1]), "username", user)
	if a.text(1) == "" {
		return all
	}
	return all.Value(a.choice(1, "fragment hostname netloc password path port query scheme username"))
}
