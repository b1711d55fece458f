package htmlpage

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/collycrawl/collycrawl/internal/text/href"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// linkSet gathers references and resolves them at the end, because a base
// element also governs the links before it.
type linkSet struct {
	queryCharset encoding.Encoding // nil for UTF-8
	base         *string
	refs         []reference    // each spelling once
	index        map[string]int // into refs
	count        int            // with repeats
	full         bool
}

// A reference is a link as the page spells it.
type reference struct {
	text     string
	noFollow bool
}

func newLinkSet(queryCharset encoding.Encoding) linkSet {
	return linkSet{queryCharset: queryCharset, index: map[string]int{}}
}

// add takes a reference, and the rel attribute of its element.
func (s *linkSet) add(ref, rel string) {
	ref = withoutFragment(strings.TrimFunc(ref, func(r rune) bool { return r <= ' ' }))
	scheme := href.Scheme(ref)
	switch {
	case ref == "", len(ref) > urls.MaxLength:
	case scheme != "" && scheme != "http" && scheme != "https":
	case s.count == MaxReferences:
		s.full = true
	default:
		i, isRepeat := s.index[ref]
		if !isRepeat {
			i = len(s.refs)
			s.index[ref] = i
			s.refs = append(s.refs, reference{text: ref, noFollow: true})
		}
		s.count++
		s.refs[i].noFollow = s.refs[i].noFollow && slices.Contains(relations(rel), "nofollow")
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
	index := make(map[string]int, size)
	spent := 0
	for _, ref := range s.refs {
		text := encodeQuery(ref.text, s.queryCharset)
		spent += base.Cost(text)
		if spent > MaxLinkBytes {
			return links, true
		}
		address, host, err := base.ResolveString(text)
		i, isRepeat := index[address]
		switch {
		case err != nil:
		case isRepeat:
			links[i].NoFollow = links[i].NoFollow && ref.noFollow
		case len(links) == MaxLinks:
			return links, true
		default:
			index[address] = len(links)
			links = append(links, Link{URL: address, Host: host, NoFollow: ref.noFollow})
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
