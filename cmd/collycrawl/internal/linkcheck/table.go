package linkcheck

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"

	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

// document is a URL without a fragment. It is requested once, however many links lead there.
type document struct {
	url string
	// onSite is set if its own links are checked, and hasFragments if some link needs its anchors.
	onSite, hasFragments bool
	depth                int
	// named is set if the user gave it.
	named bool

	verdict // empty until it is known
	// final is where its redirects end, and permanent is set if all of them say so.
	final     *document
	permanent bool
	// isPage is set for HTML. If read is set too, anchors are known.
	isPage, read, refreshes bool
	anchors                 []uint64
}

// target is what a link leads to: a document, or a place in one.
type target struct {
	*document
	fragment string
	// sources holds, for each page that has the link, its number and the link's text. A text that is
	// the same as the one before is left out, which keeps ten million links within tens of megabytes.
	sources  []byte
	lastPage int // plus one
	lastText string
}

// A Source is a page that has a link.
type Source struct{ Page, Text string }

// table holds every link of a check. Its methods need mu.
type table struct {
	mu        sync.Mutex
	pages     []string
	documents map[string]*document
	targets   map[targetKey]*target
}

type targetKey struct {
	document *document
	fragment string
}

func (t *table) document(address string) (d *document, isNew bool) {
	if d = t.documents[address]; d == nil {
		d, isNew = &document{url: strings.Clone(address)}, true
		t.documents[d.url] = d
	}
	return d, isNew
}

func (t *table) target(d *document, fragment string) *target {
	to := t.targets[targetKey{d, fragment}]
	if to == nil {
		to = &target{document: d, fragment: strings.Clone(fragment)}
		t.targets[targetKey{d, to.fragment}] = to
		d.hasFragments = d.hasFragments || namesElement(fragment) != ""
	}
	return to
}

// addPage returns the number of a page whose links are about to be added.
func (t *table) addPage(address string) int {
	if last := len(t.pages) - 1; last >= 0 && t.pages[last] == address {
		return last
	}
	t.pages = append(t.pages, address)
	return len(t.pages) - 1
}

func (to *target) addSource(page int, text string) {
	if to.lastPage == page+1 {
		return
	}
	to.lastPage, to.sources = page+1, binary.AppendUvarint(to.sources, uint64(page))
	if isFine := to.Result == OK && to.fragment == "" && to.final == nil; isFine || text == to.lastText { // no report shows the text of those
		to.sources = append(to.sources, 0)
		return
	}
	to.lastText = text
	text = safetext.Clean(strings.Join(strings.Fields(text), " "), maxText)
	to.sources = append(binary.AppendUvarint(to.sources, uint64(len(text)+1)), text...)
}

func (t *table) sourcesOf(targets ...*target) (sources []Source) {
	for _, to := range targets {
		text := ""
		for rest := to.sources; len(rest) > 0; {
			page, width := binary.Uvarint(rest)
			size, more := binary.Uvarint(rest[width:])
			if rest = rest[width+more:]; size > 0 {
				text, rest = string(rest[:size-1]), rest[size-1:]
			}
			sources = append(sources, Source{t.pages[page], text})
		}
	}
	slices.SortStableFunc(sources, func(a, b Source) int { return strings.Compare(a.Page, b.Page) })
	return slices.CompactFunc(sources, func(a, b Source) bool { return a.Page == b.Page })
}
