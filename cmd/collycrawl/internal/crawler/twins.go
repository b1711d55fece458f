package crawler

import (
	"cmp"
	"path"
	"regexp"
	"strconv"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/collycrawl/collycrawl/extensions/frontier"
)

// indexFiles finds the twins: a folder and its own index file, such as / and /index.html, that
// give the same bytes. They are one page, which belongs to the job that reads it first.
type indexFiles struct {
	mu     sync.Mutex
	owners map[frontier.Key]frontier.Key
}

var indexName = regexp.MustCompile(`(?i)^(index|default)\.(s?html?|xhtml|php|aspx?|jsp)$`)

// twinKey is the same for twins, and 0 for a page that can have none.
func (c *Crawler) twinKey(p *page) frontier.Key {
	folder, name := path.Split(cmp.Or(p.at.Path, "/"))
	if name != "" && !indexName.MatchString(name) || p.source() == 0 {
		return 0
	}
	u := *p.at
	u.Path, u.RawPath = folder, ""
	return frontier.KeyOf(c.canonical(u.String()), strconv.FormatUint(p.source(), 16))
}

// source is a hash of the page as it was sent, or 0 if that is not known.
func (p *page) source() uint64 {
	if p.unchanged {
		return p.saved.Source
	}
	return xxhash.Sum64(p.body)
}

// claim reports whether a twin is this page's own.
func (f *indexFiles) claim(twin, page frontier.Key) bool {
	if twin == 0 {
		return true
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.owners == nil {
		f.owners = map[frontier.Key]frontier.Key{}
	}
	f.owners[twin] = cmp.Or(f.owners[twin], page)
	return f.owners[twin] == page
}
