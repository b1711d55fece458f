package crawler

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/statedb"
	"github.com/collycrawl/collycrawl/progress"
)

// List writes the current record of each page in a state, in the order of their URLs. It sends no request.
func List(stateDir string, records io.Writer) (err error) {
	if _, err := os.Stat(filepath.Join(stateDir, "state.db")); err != nil { // Open would start one
		return fmt.Errorf("there is no state in %s: %w", stateDir, err)
	}
	c := &Crawler{cfg: &Config{StateDir: stateDir, Records: records}}
	if c.state, err = statedb.Open(stateDir); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, c.state.Close()) }()
	if err := cmp.Or(c.state.EachNote(topicSessions, c.sessions.Restore), c.indexOldState()); err != nil {
		return err
	}
	type place struct {
		url, key string
		round    int
	}
	pages := map[frontier.Key]place{}
	err = each(c, statedb.Records, "", func(key string, e entry) error {
		if other, known := pages[e.Page]; e.Outcome == progress.Read && (!known || other.round < e.Round) {
			pages[e.Page] = place{e.URL, key, e.Round}
		}
		return nil
	})
	for _, at := range slices.SortedFunc(maps.Values(pages), func(a, b place) int { return cmp.Compare(a.url, b.url) }) {
		if err == nil {
			err = c.listPage(at.key)
		}
	}
	return err
}

func (c *Crawler) listPage(key string) error {
	e, err := get[entry](c, statedb.Records, key)
	if err != nil {
		return err
	}
	saved, err := c.state.Get(statedb.Pages, keyText(e.Page))
	if saved == nil { // another URL has shown that the page is gone
		return err
	}
	return c.write(&e.Record)
}
