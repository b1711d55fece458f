package crawler

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/pagestore"
	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/statedb"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// A refresh reads a saved crawl again. One round of it may take several runs:
//
//  1. beginRound queues again every job that had ended.
//  2. savedCopies (saved.go) gives the library each page's ETag and date, so that the site can answer 304.
//  3. Each job ends in a finding (finding.go), which says what has changed. It is staged: kept aside in
//     the state, while the corpus stays as it is and no record is written.
//  4. When no job is left, settle (settle.go) has each site's findings judged together (badnight.go).
//     It applies those of the good sites to the corpus (corpus.go), and writes all the records.
//
// A site that the state does not know yet has nothing to lose, so its findings are applied at once.

// The stages of a round. They are saved, so that the next run goes on where a kill left off.
const (
	stageRequeuing = "requeuing"
	stageRunning   = "running"
	stageApplying  = "applying"
)

// round is one refresh of a state, however many runs it takes.
type round struct {
	Number int `json:"number"`
	// Stage is empty once it has run to its end.
	Stage string `json:"stage,omitempty"`
	// Held has the sites whose night was bad, and HeldChanges what their jobs had counted as changes.
	Held        map[string]BadNight `json:"held,omitempty"`
	HeldChanges map[string]int      `json:"held_changes,omitempty"`
}

func (r round) isOpen() bool { return r.Stage != "" }

// refresh is what a run knows of its round.
type refresh struct {
	round round
	// known has the sites with records from before this round, and how many pages of each were read.
	known map[string]int
	// reread has the sites whose pages are all downloaded, for their links.
	reread map[string]bool
	// staging has the sites that have staged findings.
	staging sync.Map
	// staged is the folder with their content, once it is needed.
	staged        *pagestore.Store
	openingStaged sync.Mutex
	// files counts, for the summary, those that were removed, that Prune would remove, and that someone else has changed.
	files struct{ pruned, stale, edited atomic.Int64 }
}

// openCorpus takes up the state's corpus and its round. It comes before the queue loads the state.
func (c *Crawler) openCorpus() error {
	c.known, c.reread = map[string]int{}, map[string]bool{}
	if err := cmp.Or(loadNote(c, topicRefresh, noteRound, "the last refresh", &c.round), c.indexOldState()); err != nil {
		return err
	}
	if err := c.beginRound(); err != nil {
		return err
	}
	err := each(c, statedb.Records, "", func(_ string, e entry) error {
		if e.Round == c.round.Number {
			c.indexFiles.claim(e.Twin, e.Page)
		}
		if e.Round < c.round.Number || !c.round.isOpen() {
			c.known[siteOf(e.URL)] += count(e.Outcome == progress.Read)
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = each(c, statedb.Staged, "", func(_ string, f finding) error {
		c.indexFiles.claim(f.Twin, f.Page)
		c.staging.Store(siteOf(f.URL), true)
		return nil
	})
	if err != nil || c.pages == nil || c.round.Stage == stageApplying {
		return err
	}
	return c.state.Requeue(c.lacksFile)
}

// beginRound goes on with a refresh that was cut short, or begins one if the user asks for it.
func (c *Crawler) beginRound() error {
	if !c.round.isOpen() && c.cfg.Refresh {
		c.round = round{Number: c.round.Number + 1}
		if err := c.setStage(stageRequeuing); err != nil {
			return err
		}
	}
	if c.round.Stage != stageRequeuing {
		return nil
	}
	err := cmp.Or(
		// What a plain run has staged and not finished is asked for again.
		c.dropStaged(),
		// The URLs of --urls are added again only if they are still in the list, and those that are too deep if a nearer page links to them.
		c.state.Forget(func(job frontier.Job) bool {
			return job.Named && !job.Start || c.cfg.forHost(job.Host).IsTooDeep(job.Depth)
		}),
		// Start URLs go first, since their redirects widen the scope. Duplicates go last, so that each page keeps its URL.
		c.state.Requeue(func(r frontier.Result) bool { return r.Start }),
		c.state.Requeue(func(r frontier.Result) bool { return r.Reason != extensions.ReasonDuplicate }),
		c.state.Requeue(func(frontier.Result) bool { return true }),
		c.state.DeleteNotes(topicListings), c.state.DeleteNotes(topicDropped), c.state.DeleteNotes(topicGaps), c.state.DeleteNotes(topicCounts),
	)
	if err != nil {
		return err
	}
	return c.setStage(stageRunning)
}

func (c *Crawler) setStage(stage string) error {
	c.round.Stage = stage
	note, _ := json.Marshal(c.round)
	return cmp.Or(c.state.PutNote(topicRefresh, noteRound, note), c.state.Sync())
}

// runRound runs the queue, and settles what was found unless the run was cut short.
func (c *Crawler) runRound() error {
	if c.state == nil {
		return c.queue.Run(c.collector.Collector)
	}
	if c.round.Stage != stageApplying {
		if err := c.findUnlisted(); err != nil {
			return err
		}
		if err := c.queue.Run(c.collector.Collector); err != nil {
			return err
		}
	}
	c.ended.Store(true)
	if c.round.isOpen() || c.hasStaged() {
		if err := c.settle(); err != nil {
			return err
		}
	} else if !c.asked.Load() {
		c.cfg.Log.Info().Str("event", "finished").Msg("the saved crawl is finished, so nothing was fetched; --refresh reads it again")
	}
	return c.checkFiles()
}

// findUnlisted notes the sites of the URLs that beginRound forgot and nobody added again. A link may still lead to
// such a URL, and the links of an unchanged page are not kept, so their pages are downloaded once.
func (c *Crawler) findUnlisted() error {
	if !c.round.isOpen() || c.cfg.queueDepth() == 0 {
		return nil
	}
	return each(c, statedb.Records, "", func(_ string, e entry) error {
		if !c.state.Marked(e.Job) {
			c.reread[siteOf(e.URL)] = true
		}
		return nil
	})
}

// compares reports whether a job's record says what has changed. Besides the jobs of an open round, that is
// one which a refresh could not finish, such as after a timeout, and which a later plain run tries again.
func (c *Crawler) compares(p *page) bool {
	return c.round.isOpen() || c.round.Number > 0 && p.last.Outcome != ""
}

// stages reports whether a job's finding must wait for the end of the round.
func (c *Crawler) stages(p *page) bool {
	site := siteOf(p.URL)
	_, isKnown := c.known[site]
	_, hasBegun := c.staging.Load(site)
	return hasBegun || isKnown && c.compares(p)
}

func (c *Crawler) hasStaged() bool {
	for range c.staging.Range {
		return true
	}
	return false
}

// siteOf returns the name under which a URL's night is judged: its host without "www.", and any port.
func siteOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	site := strings.TrimPrefix(urls.Host(u), "www.")
	if port := u.Port(); port != "" && port != "80" && port != "443" {
		return net.JoinHostPort(site, port)
	}
	return site
}

// lacksFile reports whether a job has read a page whose file is not in the folder, and will not come there.
func (c *Crawler) lacksFile(r frontier.Result) bool {
	if r.Outcome != progress.Read || c.isHeld(r.URL) {
		return false
	}
	// After an error the page is fetched again, which meets that error too.
	if f, _ := get[finding](c, statedb.Staged, stagedKey(r.URL, r.Key)); f.Saved != nil {
		return !f.HasBody && !c.pages.Exists(f.File)
	}
	e, _ := get[entry](c, statedb.Records, keyText(r.Key))
	saved, _ := get[savedPage](c, statedb.Pages, keyText(e.Page))
	return !c.pages.Exists(saved.File)
}

// checkFiles fails a run whose files were deleted while it ran.
func (c *Crawler) checkFiles() error {
	if c.pages == nil {
		return nil
	}
	missing := 0
	err := c.state.EachJob(func(r frontier.Result, _ bool) error {
		missing += count(c.lacksFile(r))
		return nil
	})
	if err == nil && missing > 0 {
		return fmt.Errorf("the files of %d pages are missing from %s; run the same command to fetch them again", missing, c.cfg.OutDir)
	}
	return err
}

func count(is bool) int {
	if is {
		return 1
	}
	return 0
}
