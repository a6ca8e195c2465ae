package modules

import (
	"cmp"
	"fmt"
	"mime"
	"net/url"
	"strings"
)

// surveyTarget starts the survey of a request whose reply may be saved at dest.
func (h *httpClient) surveyTarget(dest string) *survey {
	s := h.surveyAttributes(dest, folderOf(dest))
	s.require(fmt.Sprintf("[ -d %s ] || { [ ! -L %[1]s ] && { [ ! -e %[1]s ] || { [ -f %[1]s ] && [ -r %[1]s ] && [ -w %[1]s ]; }; }; }", operand(dest)),
		"dest is a link, a special file, or one that cannot be read and written")
	s.addf("_header=")
	return s
}

// askIfModified makes the request depend on the time of the file at dest, if there is one.
func (h *httpClient) askIfModified(s *survey, dest string) {
	if !h.Args.Flag("force") && h.headers["If-Modified-Since"] == nil {
		s.addf(`[ ! -f %s ] || _header="If-Modified-Since: $(date -u -r %[1]s '+%%a, %%d %%b %%Y %%H:%%M:%%S GMT')"`, operand(dest))
	}
}

// noteBodySum asks for a checksum of the reply's body, and leaves it in a variable such as $_sha1.
func noteBodySum(s *survey, algorithm string) {
	s.note(algorithm, fmt.Sprintf(`_%s=$(%[1]ssum <"$_work/body"); printf %%s "${_%[1]s%%%% *}"`, algorithm))
}

// urlFileName returns the last part of a URL's path, as it is written.
func urlFileName(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "index.html"
	}
	return cmp.Or(baseOf(cmp.Or(parsed.RawPath, parsed.EscapedPath())), "index.html")
}

// target returns what the reply is to replace. In a folder, it has the name that the server gives it.
func (r *httpReply) target(dest string) (*node, error) {
	if !r.view.at(dest).leadsToFolder() {
		return r.view.at(dest), nil
	}
	disposition := r.first("content-disposition")
	_, parameters, err := mime.ParseMediaType(disposition)
	name := parameters["filename"]
	if _, rest, found := strings.Cut(disposition, "filename="); err != nil && found { // servers leave out the quotes
		name, _, _ = strings.Cut(rest, ";")
		name = strings.Trim(name, `" `)
	}
	path := within(dest, cmp.Or(baseOf(name), urlFileName(r.url)))
	s := &survey{flags: r.Args.Has("attributes")}
	s.look(path)
	s.sum("sha1", path)
	if err := r.extend(s); err != nil {
		return nil, err
	} else if r.view.at(path).leadsToFolder() {
		return nil, failf("Destination %s is a directory", path)
	}
	return r.view.at(path), nil
}

// saved returns the body that the survey has kept.
func (r *httpReply) saved() *source { return &source{remote: within(r.scratch, "body")} }

// bodyDiffers is the shell test that may follow compareBody.
const bodyDiffers = `[ "$_old" != "$_sha1" ]`

// compareBody asks for the SHA-1 of the body, and as the note "old" for that of a file at dest.
func compareBody(s *survey, dest string) {
	noteBodySum(s, "sha1")
	s.note("old", fmt.Sprintf(`_old=; [ ! -f %s ] || _old=$(sha1sum <%[1]s); printf %%s "${_old%%%% *}"`, operand(dest)))
}
