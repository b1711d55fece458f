package crawler

import (
	"cmp"
	"fmt"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/sketch"
	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/statedb"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/progress"
)

// BadNight says why a site's changes are held back. Its texts are safe to print.
type BadNight struct {
	Site string `json:"site"`
	// Known counts the site's pages that were judged. Lost of them would go, and Alike would say nearly the same as each other.
	Known int `json:"known"`
	Lost  int `json:"lost"`
	Alike int `json:"alike"`
	// URL is one of those, and Seen is what it gave.
	URL  string `json:"url"`
	Seen string `json:"seen"`
}

// isBad is the rule. One page alone never makes a bad night: nothing tells its loss from a real one.
func (n *BadNight) isBad() bool {
	harmed := n.Lost + n.Alike
	return harmed >= 2 && 2*harmed > n.Known
}

// night is what a site's findings show when they are taken together.
type night struct {
	edits sketch.Site
	// texts has the Sum of each text that was read, and read the key of each page.
	texts map[uint64]bool
	read  map[frontier.Key]bool
	// arrivals counts the known pages whose URLs end at each page.
	arrivals map[frontier.Key]int
}

func (n *night) add(f *finding) {
	if f.Saved != nil {
		n.texts[f.Saved.Text.Sum], n.read[f.Page] = f.Saved.Text.Words > 0, true
	}
	if f.Was != nil {
		n.arrivals[f.Page]++
		if f.Saved != nil {
			n.edits.Add(f.edit())
		}
	}
}

func (f *finding) edit() sketch.Edit { return sketch.Edit{Before: f.Was.Text, After: f.Saved.Text} }

// loses reports whether a known page would leave the corpus, other than by a move or an opt-out.
func (n *night) loses(f *finding) bool {
	moved := f.Page != f.Was.Page
	switch {
	case n.texts[f.Was.Text.Sum] && f.Reason != reasonLoggedOut: // its text is still there, under whatever URL
		return false
	case f.Outcome == progress.Read, f.Reason == extensions.ReasonDuplicate:
		return moved && n.arrivals[f.Page] > 1
	case moved && n.read[f.Page] && n.arrivals[f.Page] == 1: // another job has read it at its new URL
		return false
	}
	return !f.isOptOut() || moved && n.arrivals[f.Page] > 1
}

// isOptOut reports whether a page was skipped for a signal such as noai, wherever the site has put it.
func (r *Record) isOptOut() bool {
	return r.Outcome == progress.Skipped && r.Evidence != "" &&
		r.Reason != extensions.ReasonRobots && r.Reason != extensions.ReasonPrivateAddress && r.Reason != reasonNoContent
}

// judge weighs a site's staged findings.
func (c *Crawler) judge(site string) (BadNight, error) {
	n := night{texts: map[uint64]bool{}, read: map[frontier.Key]bool{}, arrivals: map[frontier.Key]int{}}
	err := each(c, statedb.Staged, sitePrefix(site), func(_ string, f finding) error {
		n.add(&f)
		return nil
	})
	verdict := BadNight{Site: safetext.Clean(site, 256)}
	if !c.round.isOpen() { // a plain run asks only for what the round left, and the other pages were well
		verdict.Known = c.known[site]
	}
	var lost, alike Record
	err = cmp.Or(err, each(c, statedb.Staged, sitePrefix(site), func(_ string, f finding) error {
		if f.Was == nil {
			return nil
		}
		verdict.Known += count(c.round.isOpen())
		switch {
		case f.Was.OwnDoing, f.isPassing() && f.Reason != reasonLoggedOut:
			verdict.Known--
		case n.loses(&f):
			verdict.Lost, lost = verdict.Lost+1, f.Record
		case f.Saved != nil && n.edits.Flattens(f.edit()):
			verdict.Alike, alike = verdict.Alike+1, f.Record
		}
		return nil
	}))
	example := lost
	if verdict.Alike > verdict.Lost {
		example = alike
	}
	verdict.URL, verdict.Seen = safetext.Clean(c.shown(example.URL), 2048), safetext.Clean(c.withoutSecrets(example).inWords(), 500)
	return verdict, err
}

// inWords says what a URL gave.
func (r *Record) inWords() (words string) {
	switch {
	case r.Outcome == progress.Read && r.Title != "":
		words = fmt.Sprintf("a page titled %q", r.Title)
	case r.Outcome == progress.Read:
		words = "a page without a title"
	case r.Reason == extensions.ReasonHTTPStatus:
		words = r.Error
	default:
		words = r.Reason
	}
	if r.FinalURL != "" {
		words += ", after a redirect to " + r.FinalURL
	}
	return words
}
