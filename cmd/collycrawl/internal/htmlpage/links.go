package htmlpage

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/collycrawl/collycrawl/internal/text/href"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// linkSet gathers references and resolves them at the end, because a base
// element also governs the links before it.
type linkSet struct {
	queryCharset encoding.Encoding // nil for UTF-8
	base         *string
	refs         []reference
	full         bool // references past MaxReferences were left out
}

// A reference is a link as the page spells it.
type reference struct {
	text     string
	noFollow bool
	acts     bool
}

// add takes a reference, and the rel attribute of its element.
func (s *linkSet) add(ref, rel string) {
	ref = withoutFragment(strings.TrimFunc(ref, func(r rune) bool { return r <= ' ' }))
	scheme := href.Scheme(ref)
	switch {
	case ref == "", len(ref) > urls.MaxLength:
	case scheme != "" && scheme != "http" && scheme != "https":
	case len(s.refs) == MaxReferences:
		s.full = true
	default:
		s.refs = append(s.refs, reference{text: ref, noFollow: slices.Contains(relations(rel), "nofollow")})
	}
}

func withoutFragment(ref string) string {
	before, _, found := strings.Cut(ref, "#")
	if found && before != "" && before[len(before)-1] <= ' ' {
		return ref[:len(before)+1] // without the mark, the space would be trimmed
	}
	return before
}

// resolve returns each URL once, and resolves each spelling of it once.
func (s *linkSet) resolve(base href.Base) (links []Link, truncated bool) {
	index := map[string]int{} // into links, by spelling; a URL is a spelling of itself
	spent := 0
	for _, ref := range s.refs {
		i, isRepeat := index[ref.text]
		if !isRepeat {
			text := href.EncodeQuery(ref.text, s.queryCharset)
			if spent += base.Cost(text); spent > MaxLinkBytes {
				return links, true
			}
			address, host, err := base.ResolveString(text)
			if err != nil {
				continue
			}
			if i, isRepeat = index[address]; !isRepeat {
				if len(links) == MaxLinks {
					return links, true
				}
				i, links = len(links), append(links, Link{URL: address, Host: host, NoFollow: true})
			}
			index[ref.text], index[address] = i, i
		}
		links[i].NoFollow = links[i].NoFollow && ref.noFollow
		links[i].Acts = links[i].Acts || ref.acts
	}
	return links, s.full
}

func (s *linkSet) baseFor(pageURL *url.URL) href.Base {
	page := href.NewBase(pageURL)
	if s.base == nil {
		return page
	}
	u, err := page.Resolve(href.EncodeQuery(*s.base, s.queryCharset))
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
	for _, rel := range relations(rels) {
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

// relations splits a rel attribute, which people also write with commas.
func relations(rel string) []string {
	return strings.FieldsFunc(strings.ToLower(rel), func(r rune) bool { return r <= ' ' || r == ',' || r == ';' })
}

// RefreshLink returns the link in a Refresh header, such as "0; url=/next", that
// was served from pageURL. It reads the value as Parse reads the meta tag.
func RefreshLink(header string, pageURL *url.URL) (link Link, found bool) {
	target := RefreshTarget(header)
	if !utf8.ValidString(target) { // a header has no charset, so its bytes are kept
		target = href.EscapeBytes(withoutFragment(target))
	}
	var set linkSet
	set.add(target, "")
	links, _ := set.resolve(href.NewBase(pageURL))
	if len(links) == 0 {
		return Link{}, false
	}
	return links[0], true
}

var refreshPrefix = regexp.MustCompile(`(?i)^\s*[\d.]+(?:\s*[;,]|\s)\s*(?:url\s*=\s*)?`)

// RefreshTarget returns the URL in a value such as "5; url='/next'".
func RefreshTarget(content string) string {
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
