package crawler

import (
	"sync"

	"github.com/collycrawl/collycrawl/extensions/frontier"
)

// maxLastmods bounds the memory. Pages past it are asked about.
const maxLastmods = 1_000_000

// lastmods holds a hash of each page's lastmod in this run's sitemaps. Sites' clocks are
// often wrong, so one is only ever compared with the last that was seen.
type lastmods struct {
	mu    sync.Mutex
	pages map[frontier.Key]uint64
}

func (l *lastmods) put(page frontier.Key, lastmod string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pages == nil {
		l.pages = map[frontier.Key]uint64{}
	}
	if len(l.pages) < maxLastmods {
		l.pages[page] = uint64(frontier.KeyOf("", lastmod))
	}
}

// get returns 0 for a page without one.
func (l *lastmods) get(page frontier.Key) uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.pages[page]
}
