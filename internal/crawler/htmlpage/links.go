package htmlpage

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/collycrawl/collycrawl/internal/base/urls"
	"github.com/collycrawl/collycrawl/internal/base/urls/href"
)

// linkSet gathers references and resolves them at the end, because a base
// element also governs the links before it.
type linkSet struct {
	queryCharset encoding.Encoding // nil for UTF-8
	base         *string
	refs         []string
	full         bool
}

func (s *linkSet) add(ref string) {
	ref = withoutFragment(strings.TrimFunc(ref, func(r rune) bool { return r <= ' ' }))
	scheme := href.Scheme(ref)
	switch {
	case ref == "", len(ref) > urls.MaxLength:
	case scheme != "" && scheme != "http" && scheme != "https":
	case len(s.refs) == MaxReferences:
		s.full = true
	default:
		s.refs = append(s.refs, ref)
	}
}

func withoutFragment(ref string) string {
	before, _, found := strings.Cut(ref, "#")
	if found && before != "" && before[len(before)-1] <= ' ' {
		return ref[:len(before)+1] // without the mark, the space would be trimmed
	}
	return before
}

func (s *linkSet) resolve(pageURL *url.URL) (links []Link, truncated bool) {
	base := s.baseFor(pageURL)
	size := min(len(s.refs), MaxLinks)
	links = make([]Link, 0, size)
	seen := make(map[string]bool, size)
	spent := 0
	for _, ref := range s.refs {
		ref = encodeQuery(ref, s.queryCharset)
		spent += base.Cost(ref)
		if spent > MaxLinkBytes {
			return links, true
		}
		address, host, err := base.ResolveString(ref)
		switch {
		case err != nil, seen[address]:
		case len(links) == MaxLinks:
			return links, true
		default:
			seen[address] = true
			links = append(links, Link{URL: address, Host: host})
		}
	}
	return links, s.full
}

func (s *linkSet) baseFor(pageURL *url.URL) href.Base {
	page := href.NewBase(pageURL)
	if s.base == nil {
		return page
	}
	u, err := page.Resolve(encodeQuery(*s.base, s.queryCharset))
	scheme := href.Scheme(strings.TrimSpace(*s.base))
	switch {
	case err == nil:
		return href.NewBase(u)
	case errors.Is(err, urls.ErrNotWeb) && scheme != "data" && scheme != "javascript":
		return href.Base{} // relative links lead off the web
	}
	return page
}

// linksToPage reports whether a link element names a page to read, rather than
// a resource of this one or a feed.
func linksToPage(rels, mediaType string) bool {
	if mediaType != "" && !strings.Contains(strings.ToLower(mediaType), "html") {
		return false
	}
	isPage := false
	for rel := range strings.FieldsSeq(strings.ToLower(rels)) {
		switch rel {
		case "stylesheet", "icon", "preload", "modulepreload", "feed":
			return false
		case "next", "prev", "previous", "first", "last", "start", "up", "top", "home", "index", "contents",
			"chapter", "section", "subsection", "appendix", "glossary", "help", "search",
			"canonical", "alternate", "author", "license", "copyright", "privacy-policy", "terms-of-service":
			isPage = true
		}
	}
	return isPage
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
