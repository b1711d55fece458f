package htmlpage

import (
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"
)

// RefreshLink returns the link in a Refresh header, such as "0; url=/next", that
// was served from pageURL. It reads the value as Parse reads the meta tag.
func RefreshLink(header string, pageURL *url.URL) (link Link, found bool) {
	target := refreshTarget(header)
	if !utf8.ValidString(target) { // a header has no charset, so its bytes are kept
		target = escapeBytes(withoutFragment(target))
	}
	set := newLinkSet(nil)
	set.add(target, "")
	links, _ := set.resolve(pageURL)
	if len(links) == 0 {
		return Link{}, false
	}
	return links[0], true
}

var refreshPrefix = regexp.MustCompile(`(?i)^\s*[\d.]+(?:\s*[;,]|\s)\s*(?:url\s*=\s*)?`)

// refreshTarget returns the URL in a value such as "5; url='/next'".
func refreshTarget(content string) string {
	prefix := refreshPrefix.FindString(content)
	if prefix == "" {
		return ""
	}
	target := content[len(prefix):]
	if strings.HasPrefix(target, `"`) || strings.HasPrefix(target, "'") {
		target, _, _ = strings.Cut(target[1:], target[:1])
	}
	return target
}
