package crawler

import (
	"cmp"
	"encoding/json"
	"net/url"
	"path"
	"regexp"
	"time"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/sketch"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/extensions/revalidate"
	"github.com/collycrawl/collycrawl/internal/queue/statedb"
	"github.com/collycrawl/collycrawl/progress"
)

// The note that says that a state has its entries and knows its files.
const topicCorpus, noteIndexed = "corpus", "indexed"

// indexOldState fills in what a state of version 1 or 2 lacks, from its jobs and its files.
// Without the folder it does what it can, and the first run with the folder does the rest.
func (c *Crawler) indexOldState() error {
	if note, err := c.state.Note(topicCorpus, noteIndexed); note != nil || err != nil {
		return err
	}
	needsFolder := false
	err := c.state.EachJob(func(r frontier.Result, waits bool) error {
		if waits && json.Unmarshal(r.Data, &r) != nil || r.Outcome == "" { // a requeued job of version 2 has its last result as Data
			return nil //nolint:nilerr // It has never ended.
		}
		needsFolder = needsFolder || c.pages == nil && r.Outcome == progress.Read
		return c.indexOldJob(r)
	})
	if err == nil && !needsFolder {
		err = c.state.PutNote(topicCorpus, noteIndexed, nil)
	}
	return cmp.Or(err, c.state.Sync())
}

func (c *Crawler) indexOldJob(r frontier.Result) error {
	at, err := url.Parse(cmp.Or(r.FinalURL, r.URL))
	if err != nil {
		return nil //nolint:nilerr // It leads to no page.
	}
	e, err := get[entry](c, statedb.Records, keyText(r.Key))
	if err != nil {
		return err
	}
	if e.Outcome == "" {
		e = entry{Job: r.Key, Page: c.pageKey(at), Record: Record{
			URL: r.URL, FinalURL: r.FinalURL, Outcome: r.Outcome, Reason: r.Reason, Error: r.Error, FoundOn: r.FoundOn, Depth: r.Depth,
		}}
	}
	saved, err := get[savedPage](c, statedb.Pages, keyText(e.Page))
	if err != nil {
		return err
	}
	if hash := c.adoptFile(at, &saved); hash != "" {
		err = put(c, statedb.Files, saved.File, ownFile{hash, e.Page, e.URL, e.Job})
	}
	if e.Outcome == progress.Read {
		e.SHA256, e.Title, e.Canonical, e.Charset, e.File = saved.SHA256, saved.Title, saved.Canonical, saved.Charset, saved.File
		e.ContentType, e.FetchedAt = saved.Header.Get("Content-Type"), saved.Checked.UTC().Truncate(time.Second)
		if saved.Text.Words == 0 {
			saved.Text = sketch.Of([]byte(saved.Title))
		}
		err = cmp.Or(err, put(c, statedb.Pages, keyText(e.Page), saved))
	}
	return cmp.Or(err, put(c, statedb.Records, keyText(e.Job), e))
}

var linkTarget = regexp.MustCompile(`\]\([^)\s]*`)

// adoptFile finds a page's file, and takes from it the text that old states did not keep. It returns the hash that the file should have.
func (c *Crawler) adoptFile(at *url.URL, saved *savedPage) (hash string) {
	if c.pages == nil {
		return ""
	}
	if saved.File == "" && saved.Format == "" { // version 1 kept no names
		name, body := c.pages.Find(at, c.cfg.MaxPageSize)
		saved.File, saved.FileSize, saved.StaleFile = name, len(body), name != "" && saved.SHA256 != "" && saved.SHA256 != revalidate.ContentHash(body)
	}
	if !c.pages.Has(saved.File, saved.FileSize) {
		return ""
	}
	body, err := c.pages.Read(saved.File)
	if err != nil {
		return ""
	}
	switch path.Ext(saved.File) {
	case ".html", ".xhtml":
		saved.Text, _ = sketch.OfHTML(body)
	case ".md", ".txt":
		saved.Text = sketch.Of(linkTarget.ReplaceAll(body, nil))
	}
	if saved.StaleFile || saved.SHA256 == "" && saved.Fetched.IsZero() { // its hash was not kept
		hash = revalidate.ContentHash(body)
		saved.SHA256 = cmp.Or(saved.SHA256, hash)
		return hash
	}
	return saved.SHA256
}
