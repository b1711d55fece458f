package urlid

import (
	"crypto/sha256"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	// A name that is on the links to this many pages is a session's. With the
	// home page or the page itself among them, fewer will do.
	manyPages, fewPages = 6, 3
	// One page must come back the same under this many ids, or two pages under two each.
	manyRepeats = 10
	// maxCompared bounds the pages whose texts are kept, for all sites together.
	maxCompared = 10_000
)

// Sessions learns which ambiguous names are session ids. sid is one on a forum, and names the story
// on a news site, so it counts as content until a host has shown otherwise, in one of three ways:
//
//   - the value is also that of a session cookie;
//   - the name is on most of a page's links, whatever page they lead to;
//   - pages stay the same under different values, and none has ever differed.
//
// It is safe for concurrent use, and its zero value knows nothing.
type Sessions struct {
	// OnLearn, if set, is told of each name that is learnt, in the form that Restore takes.
	OnLearn func(name string)

	known sync.Map // of siteName

	mu     sync.Mutex
	texts  map[string]*comparison // by the URL without its id
	trials map[siteName]*trial
}

// siteName is a host, a space and a parameter's name in lower case.
type siteName string

// comparison is the first text of a page, and how often it has come back.
type comparison struct {
	address string
	text    [sha256.Size]byte
	repeats int
}

// trial is what the comparisons have shown of one name.
type trial struct {
	samePages int
	differed  bool
}

func nameAt(address, name string) siteName {
	_, afterScheme, _ := strings.Cut(address, "://")
	host, _, _ := strings.Cut(afterScheme, "/")
	return siteName(host + " " + strings.ToLower(name))
}

// Restore takes in what OnLearn was told in an earlier run, or in another process.
func (s *Sessions) Restore(name string) { s.known.Store(siteName(strings.Clone(name)), true) }

func (s *Sessions) knows(name siteName) bool {
	_, known := s.known.Load(name)
	return known
}

// at returns the judge of the ambiguous names in one URL.
func (s *Sessions) at(address string) func(name, value string) bool {
	return func(name, _ string) bool { return s.knows(nameAt(address, name)) }
}

func (s *Sessions) learn(name siteName) {
	if _, known := s.known.LoadOrStore(name, true); !known && s.OnLearn != nil {
		s.OnLearn(string(name))
	}
}

// suspect is an ambiguous id in a URL, and that URL without it.
type suspect struct {
	name        siteName
	value, page string
}

// suspectIn returns the first ambiguous id in a URL that is not yet known for a session's.
func (s *Sessions) suspectIn(address string) (found suspect, ok bool) {
	found.page = filter{isSession: func(name, value string) bool {
		if at := nameAt(address, name); !ok && !s.knows(at) {
			found.name, found.value, ok = at, value, true
		}
		return true
	}}.strip(address)
	return found, ok
}

// See takes in a page, its links to its own host, and a function that gives the Cookie header for it.
func (s *Sessions) See(address string, body []byte, links []string, cookies func() string) {
	cookies = sync.OnceValue(cookies)
	pages, carriers := map[siteName][]string{}, 0
	for _, link := range links {
		if id, ok := s.suspectIn(link); ok {
			s.seeCookies(id, cookies())
			pages[id.name], carriers = append(pages[id.name], id.page), carriers+1
		}
	}
	for name, linked := range pages {
		if carriers > len(links)/2 && spansSite(address, linked) {
			s.learn(name)
		}
	}
	if id, ok := s.suspectIn(address); ok {
		s.seeCookies(id, cookies())
		// The ids in a page's links change with the session, so they are no part of its text.
		if s.compare(id, address, sha256.Sum256(idInLink.ReplaceAll(body, nil))) {
			s.learn(id.name)
		}
	}
}

var (
	idInLink = regexp.MustCompile(`(?i)[?&;/][\w-]*(?:s|sid|sess[\w-]*)[=/][\w-]{16,}`)
	// sessionCookie keeps a cookie such as last_read from passing for a session's.
	sessionCookie = regexp.MustCompile(`(?i)sid|sess|^s$`)
)

func (s *Sessions) seeCookies(id suspect, header string) {
	for pair := range strings.SplitSeq(header, "; ") {
		if name, value, _ := strings.Cut(pair, "="); strings.Contains(value, id.value) && sessionCookie.MatchString(name) {
			s.learn(id.name)
		}
	}
}

// spansSite reports whether the pages that from links to with an id are more than the views of one story.
func spansSite(from string, pages []string) bool {
	if len(slices.Compact(slices.Sorted(slices.Values(pages)))) < len(pages) {
		return false // one page under several ids is how a list of stories looks
	}
	needsNoID := func(page string) bool {
		return page == from || strings.Count(page, "/") == 3 && strings.HasSuffix(page, "/")
	}
	return len(pages) >= manyPages || len(pages) >= fewPages && slices.ContainsFunc(pages, needsNoID)
}

// compare reports whether the texts so far show that the id changes nothing.
func (s *Sessions) compare(id suspect, address string, text [sha256.Size]byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.texts == nil {
		s.texts, s.trials = map[string]*comparison{}, map[siteName]*trial{}
	}
	first := s.texts[id.page]
	if first == nil && len(s.texts) < maxCompared {
		s.texts[id.page] = &comparison{address: address, text: text}
	}
	if first == nil || first.address == address {
		return false
	}
	if s.trials[id.name] == nil {
		s.trials[id.name] = &trial{}
	}
	t := s.trials[id.name]
	if t.differed = t.differed || text != first.text; t.differed {
		return false
	}
	if first.repeats++; first.repeats == 1 {
		t.samePages++
	}
	return t.samePages > 1 || first.repeats+1 >= manyRepeats
}
