package crawler

import (
	"cmp"
	"encoding/binary"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/statedb"
	"github.com/collycrawl/collycrawl/progress"
)

// staleFiles holds the files to remove, by the job whose record is to name them.
type staleFiles map[frontier.Key][]staleFile

type staleFile struct {
	ownFile
	name string
}

// sweep forgets the pages that no URL leads to any more, and returns the files that Prune removes.
func (c *Crawler) sweep() (staleFiles, error) {
	spared, err := c.sparedSites()
	if err != nil {
		return nil, err
	}
	if err := c.forgetPages(spared); err != nil || c.pages == nil {
		return nil, err
	}
	stale := staleFiles{}
	return stale, each(c, statedb.Files, "", func(name string, file ownFile) error {
		saved, err := get[savedPage](c, statedb.Pages, keyText(file.Page))
		switch {
		case err != nil, saved.File == name, spared[siteOf(file.URL)]:
		case !c.pages.Exists(name):
			return c.state.Put(statedb.Files, name, nil)
		case c.pages.Hash(name) != file.SHA256:
			c.leaveAlone(name)
		case c.cfg.Prune:
			stale[file.Job] = append(stale[file.Job], staleFile{file, name})
		default:
			c.files.stale.Add(1)
		}
		return err
	})
}

// sparedSites returns those that lose no file: the held ones, and those on which --select matches nothing, as when it is mistyped.
func (c *Crawler) sparedSites() (map[string]bool, error) {
	spared := map[string]bool{}
	err := cmp.Or(
		each(c, statedb.Staged, "", func(_ string, f finding) error {
			if f.NoMatch {
				spared[siteOf(f.URL)] = true
			}
			return nil
		}),
		each(c, statedb.Records, "", func(_ string, e entry) error {
			if e.Outcome == progress.Read {
				delete(spared, siteOf(e.URL))
			}
			return nil
		}),
	)
	for site := range c.round.Held {
		spared[site] = true
	}
	return spared, err
}

// forgetPages keeps a page if a URL's entry leads to it, or if its own URL failed in passing or is still to be asked for.
// What this round has seen of the page itself, such as an opt-out, outweighs all of these.
func (c *Crawler) forgetPages(spared map[string]bool) error {
	live, withdrawn := map[frontier.Key]bool{}, map[frontier.Key]bool{}
	err := cmp.Or(
		c.state.EachJob(func(r frontier.Result, waits bool) error {
			if waits {
				live[r.Key] = true
			}
			return nil
		}),
		each(c, statedb.Records, "", func(key string, e entry) error {
			if !c.state.Marked(e.Job) && !c.isHeld(e.URL) { // it has left the crawl
				return c.state.Put(statedb.Records, key, nil)
			}
			if e.Outcome == progress.Read {
				live[e.Page] = true
			}
			return nil
		}),
		each(c, statedb.Staged, "", func(_ string, f finding) error {
			switch {
			case spared[siteOf(f.URL)], f.isPassing():
				live[f.Page] = true
			case f.Outcome != progress.Read && f.Reason != extensions.ReasonDuplicate:
				withdrawn[f.Page] = true
			}
			return nil
		}),
	)
	if err != nil {
		return err
	}
	return each(c, statedb.Pages, "", func(key string, saved savedPage) error {
		page := frontier.Key(binary.BigEndian.Uint64([]byte(key)))
		if !live[page] || withdrawn[page] && saved.Round < c.round.Number {
			return c.state.Put(statedb.Pages, key, nil)
		}
		return nil
	})
}
