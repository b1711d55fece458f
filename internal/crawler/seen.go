package crawler

import (
	"hash/maphash"
	"net/url"
	"regexp"
	"strings"
	"sync"
)

// urlSet remembers URLs by a 64-bit hash. Among ten million, the odds that any
// two are taken for one are 3 in a million.
type urlSet struct {
	seed   maphash.Seed
	mu     sync.Mutex
	hashes map[uint64]struct{}
}

func newURLSet() *urlSet { return &urlSet{seed: maphash.MakeSeed(), hashes: map[uint64]struct{}{}} }

// add reports whether the URL is new.
func (s *urlSet) add(address string) bool {
	hash := maphash.String(s.seed, sameEscapes(address))
	s.mu.Lock()
	defer s.mu.Unlock()
	before := len(s.hashes)
	s.hashes[hash] = struct{}{}
	return len(s.hashes) > before
}

func (s *urlSet) len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.hashes)
}

func (s *urlSet) has(address string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, known := s.hashes[maphash.String(s.seed, sameEscapes(address))]
	return known
}

var escape = regexp.MustCompile(`%[[:xdigit:]]{2}`)

// sameEscapes gives one spelling to URLs that RFC 3986 holds equal, such as /~a and /%7ea.
func sameEscapes(address string) string {
	if !strings.Contains(address, "%") {
		return address
	}
	return escape.ReplaceAllStringFunc(address, func(escaped string) string {
		if plain, _ := url.PathUnescape(escaped); url.QueryEscape(plain) == plain {
			return plain
		}
		return strings.ToUpper(escaped)
	})
}
