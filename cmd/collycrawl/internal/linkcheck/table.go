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
	// sources holds a varint for each page that has the link: the step from the last page's number, and in the
	// lowest bit whether a new text follows. That keeps ten million links within tens of megabytes.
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
	step := uint64(page + 1 - to.lastPage)
	if step == 0 {
		return
	}
	to.lastPage = page + 1
	if to.isFine() || text == to.lastText {
		to.sources = binary.AppendUvarint(to.sources, step<<1)
		return
	}
	to.lastText = text
	text = safetext.Clean(strings.Join(strings.Fields(text), " "), maxText)
	to.sources = binary.AppendUvarint(to.sources, step<<1|1)
	to.sources = append(binary.AppendUvarint(to.sources, uint64(len(text))), text...)
}

// isFine reports whether no report will show the texts of the links to the target.
func (to *target) isFine() bool { return to.Result == OK && to.fragment == "" && to.final == nil }

// dropTexts frees the texts that were kept while d had no verdict, if it has proved fine.
func (t *table) dropTexts(d *document) {
	if to := t.targets[targetKey{document: d}]; to != nil && to.isFine() {
		old := *to
		to.sources, to.lastPage, to.lastText = nil, 0, ""
		for page := range old.eachSource {
			to.addSource(page, "")
		}
	}
}

// eachSource yields each page's number and its link's text.
func (to *target) eachSource(yield func(page int, text string) bool) {
	page, text := -1, ""
	for rest := to.sources; len(rest) > 0; {
		step, width := binary.Uvarint(rest)
		if page, rest = page+int(step>>1), rest[width:]; step&1 == 1 {
			size, width := binary.Uvarint(rest)
			text, rest = string(rest[width:][:size]), rest[width:][size:]
		}
		if !yield(page, text) {
			return
		}
	}
}

func (t *table) sourcesOf(targets ...*target) (sources []Source) {
	for _, to := range targets {
		for page, text := range to.eachSource {
			sources = append(sources, Source{t.pages[page], text})
		}
	}
	slices.SortStableFunc(sources, func(a, b Source) int { return strings.Compare(a.Page, b.Page) })
	return slices.CompactFunc(sources, func(a, b Source) bool { return a.Page == b.Page })
}
