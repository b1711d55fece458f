package htmlpage

import (
	"net/url"
	"path"
	"regexp"
	"strings"

	"golang.org/x/net/html"

	"github.com/collycrawl/collycrawl/internal/text/href"
	"github.com/collycrawl/collycrawl/internal/text/mediatype"
)

// IsMarkdown reports whether the page at u is Markdown. Most servers send that as plain text, so its name counts too.
func IsMarkdown(media string, u *url.URL) bool {
	switch name := strings.ToLower(path.Base(u.Path)); {
	case media == "text/markdown", media == "text/x-markdown":
		return true
	case media != "text/plain":
		return false
	default:
		return path.Ext(name) == ".md" || path.Ext(name) == ".markdown" || path.Ext(name) == ".mdx" ||
			strings.HasPrefix(name, "llms") && path.Ext(name) == ".txt"
	}
}

// A CommonMark parser takes quadratic time on some input, which a site could send. These patterns take linear time.
const destination = `(<[^<>]*>|(?:[^\s()\\]|\\.|\([^\s()]*\))+)`

var (
	// inLine has a group for each spelling of a link. What comes before them is passed over: an escape, code and an image.
	inLine = regexp.MustCompile(`\\.|` + "``[^`](?:[^`]|`[^`])*``|`[^`]+`" + `|!\[[^\[\]]*\]\([^()]*\)` +
		`|\]\(\s*` + destination + `|^ {0,3}\[[^\]^]+\]:\s*` + destination + `\s*(?:$|["'(])` +
		`|<a\s[^<>]*href=["']([^"'<>]*)|(?:^|[\s<(])(https?://(?:[^\s<>()]|\([^\s<>()]*\))*[^\s<>().,:;!?*_"'])`)
	fence   = regexp.MustCompile("^[ \t>]*(```+|~~~+)([^`]*)$")
	escaped = regexp.MustCompile(`\\([[:punct:]])`)
	entity  = regexp.MustCompile(`&#?\w+;`)
)

// ParseMarkdown is Parse for a Markdown page. Its title is its first heading of the top level.
func ParseMarkdown(body []byte, contentType string, pageURL *url.URL) Page {
	text, _, charset := mediatype.Decode(body, contentType)
	page := Page{Charset: charset}
	var links linkSet
	var openFence string
	for line := range strings.Lines(string(text)) {
		line = strings.TrimRight(line, " \t\r\n")
		match := fence.FindStringSubmatch(line)
		switch {
		case match != nil && openFence == "":
			openFence = match[1]
		case match != nil && strings.HasPrefix(match[1], openFence) && match[2] == "":
			openFence = ""
		case openFence == "":
			if title, isTitle := strings.CutPrefix(line, "# "); isTitle && page.Title == "" {
				page.Title = foldTitle(title)
			}
			for _, groups := range inLine.FindAllStringSubmatch(line, 2*MaxReferences) {
				ref := strings.Trim(strings.Join(groups[1:], ""), "<>")
				links.add(entity.ReplaceAllStringFunc(escaped.ReplaceAllString(ref, "$1"), html.UnescapeString), "")
			}
		}
	}
	page.Links, page.Truncated = links.resolve(href.NewBase(pageURL))
	return page
}
