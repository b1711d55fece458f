package crawler

import (
	"cmp"
	"maps"
	"slices"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/extensions/revalidate"
	"github.com/collycrawl/collycrawl/internal/queue/statedb"
	"github.com/collycrawl/collycrawl/progress"
)

// settle ends a round. Once the verdicts are saved, every step may be repeated, so the next run finishes it after a kill.
func (c *Crawler) settle() error {
	if c.round.Stage != stageApplying {
		if err := c.judgeSites(); err != nil {
			return err
		}
		if err := c.setStage(stageApplying); err != nil {
			return err
		}
	}
	if err := each(c, statedb.Staged, "", c.applyStaged); err != nil {
		return err
	}
	stale, err := c.sweep()
	if err != nil {
		return err
	}
	if err := c.report(stale); err != nil {
		return err
	}
	if err := cmp.Or(c.state.Forget(c.isOfBadNight), c.dropStaged()); err != nil {
		return err
	}
	c.staging.Clear()
	return c.setStage("")
}

// judgeSites finds the sites to hold. One that is held stays so until the next round.
func (c *Crawler) judgeSites() error {
	if c.round.Held == nil {
		c.round.Held = map[string]BadNight{}
	}
	if c.round.HeldChanges == nil {
		c.round.HeldChanges = map[string]int{}
	}
	for site := range c.staging.Range {
		verdict, err := c.judge(site.(string))
		if err != nil {
			return err
		}
		if verdict.isBad() && !c.cfg.AcceptChanges {
			c.round.Held[site.(string)] = verdict
		}
	}
	return each(c, statedb.Staged, "", func(_ string, f finding) error {
		if c.isHeld(f.URL) && f.Change != "" {
			c.round.HeldChanges[string(f.Change)]++
		}
		return nil
	})
}

func (c *Crawler) isHeld(address string) bool {
	_, held := c.round.Held[siteOf(address)]
	return held
}

// isOfBadNight reports whether only a bad night has led to a job, as to the links of a maintenance page.
func (c *Crawler) isOfBadNight(job frontier.Job) bool {
	if job.Named || !c.isHeld(job.URL) || job.FoundOn == "" || !c.isHeld(job.FoundOn) {
		return false
	}
	f, err := get[finding](c, statedb.Staged, stagedKey(job.URL, job.Key))
	return err == nil && f.IsNew
}

func (c *Crawler) applyStaged(key string, f finding) error {
	if c.isHeld(f.URL) {
		return nil
	}
	body, err := c.unstage(&f)
	if err != nil {
		return err
	}
	hadFile := f.File != ""
	if err := c.apply(&f, body, false); err != nil || !hadFile {
		return err
	}
	f.HasBody = false // it is in its file, or was kept out of it
	return put(c, statedb.Staged, key, f)
}

// report writes the records that were waiting, and removes the stale files that they name.
func (c *Crawler) report(stale staleFiles) error {
	err := each(c, statedb.Staged, "", func(key string, f finding) error {
		if c.isHeld(f.URL) {
			f.Held, f.Change, f.File = true, "", ""
			return c.write(&f.Record)
		}
		text, err := c.unstage(&f)
		if err != nil {
			return err
		}
		f.Text = string(text)
		if err := c.writeAndPrune(f.Record, stale[f.Job]); err != nil {
			return err
		}
		delete(stale, f.Job)
		return c.state.Put(statedb.Staged, key, nil)
	})
	if err != nil {
		return err
	}
	// The rest belong to URLs that this round has not asked for.
	for _, job := range slices.Sorted(maps.Keys(stale)) {
		e, err := get[entry](c, statedb.Records, keyText(job))
		if err != nil {
			return err
		}
		if e.Outcome == "" {
			e.Record = Record{URL: stale[job][0].URL, Outcome: progress.Skipped, Reason: reasonUnlisted, Change: revalidate.Gone}
		}
		if err := c.writeAndPrune(e.Record, stale[job]); err != nil {
			return err
		}
	}
	return nil
}

// writeAndPrune writes a record, once for each file that it names as pruned. The
// record comes first, so that a kill leaves no removal unnamed.
func (c *Crawler) writeAndPrune(record Record, files []staleFile) error {
	if files == nil {
		return c.write(&record)
	}
	for _, file := range files {
		record.Pruned = file.name
		if err := c.write(&record); err != nil {
			return err
		}
		if err := c.pages.Remove(file.name); err != nil {
			return err
		}
		c.files.pruned.Add(1)
		if err := c.state.Put(statedb.Files, file.name, nil); err != nil {
			return err
		}
	}
	return nil
}

// RefreshSummary is the part of a Summary that tells of the corpus.
type RefreshSummary struct {
	// Held has the sites whose changes are held back.
	Held []BadNight `json:"held,omitempty"`
	// Staged is set if changes wait for a later run to finish the round.
	Staged bool `json:"staged,omitempty"`
	// Pruned counts the files that this run removed, Stale those that --prune would
	// remove, and Edited those that it left alone because someone else had changed them.
	Pruned int `json:"pruned_files,omitempty"`
	Stale  int `json:"stale_files,omitempty"`
	Edited int `json:"edited_files,omitempty"`
}

// summarizeRefresh also takes out of the summary's changes those that were held back.
func (c *Crawler) summarizeRefresh(s *Summary) {
	s.RefreshSummary = RefreshSummary{
		Held:   slices.SortedFunc(maps.Values(c.round.Held), func(a, b BadNight) int { return cmp.Compare(a.Site, b.Site) }),
		Staged: c.hasStaged(), Pruned: int(c.files.pruned.Load()), Stale: int(c.files.stale.Load()), Edited: int(c.files.edited.Load()),
	}
	for change, n := range c.round.HeldChanges {
		if s.Changes[change] > n {
			s.Changes[change] -= n
		} else {
			delete(s.Changes, change)
		}
	}
	if len(s.Changes) == 0 {
		s.Changes = nil
	}
}
