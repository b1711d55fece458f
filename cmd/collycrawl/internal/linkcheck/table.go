package linkcheck

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"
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
	number   int
	// sources holds a varint for each page that has the link: the step from the last page's number.
	sources  []byte
	lastPage int // plus one
}

// A Source is a page that has a link.
type Source struct{ Page, Text string }

// table holds every link of a check. Its methods need mu.
type table struct {
	mu         sync.Mutex
	pages      []string
	documents  map[string]*document
	targets    map[targetKey]*target
	texts      texts
	shownTexts map[linkID]string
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
		to = &target{document: d, fragment: strings.Clone(fragment), number: len(t.targets)}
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

func (t *table) addSource(to *target, page int, text string) {
	if page+1 == to.lastPage {
		return
	}
	to.sources, to.lastPage = binary.AppendUvarint(to.sources, uint64(page+1-to.lastPage)), page+1
	if isFine := to.Result == OK && to.fragment == "" && to.final == nil; !isFine {
		t.texts.add(linkID{to.number, page}, text)
	}
}

// readTexts fetches the texts that the report shows.
func (t *table) readTexts() (err error) {
	wanted := map[int]bool{}
	for _, to := range t.targets {
		if to.permanent || to.judge().Result != OK {
			wanted[to.number] = true
		}
	}
	t.shownTexts, err = t.texts.read(wanted)
	return err
}

func (t *table) sourcesOf(targets ...*target) (sources []Source) {
	for _, to := range targets {
		for page, rest := -1, to.sources; len(rest) > 0; {
			step, width := binary.Uvarint(rest)
			page, rest = page+int(step), rest[width:]
			sources = append(sources, Source{t.pages[page], t.shownTexts[linkID{to.number, page}]})
		}
	}
	slices.SortStableFunc(sources, func(a, b Source) int { return strings.Compare(a.Page, b.Page) })
	return slices.CompactFunc(sources, func(a, b Source) bool { return a.Page == b.Page })
}
