package crawler

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/pagestore"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/extensions/revalidate"
	"github.com/collycrawl/collycrawl/internal/queue/statedb"
	"github.com/collycrawl/collycrawl/progress"
)

// The corpus is the files, and three tables of the state: an entry for each URL, a savedPage for
// each page that those lead to, and an ownFile for each file that was written.

// entry is how a URL last ended, leaving aside failures that may pass.
type entry struct {
	Record
	// Job is its job's key, and Page that of the URL at which its redirects ended.
	Job  frontier.Key `json:"job"`
	Page frontier.Key `json:"page"`
	// Twin is set for a folder or an index file that was read. See indexFiles.
	Twin  frontier.Key `json:"twin,omitempty"`
	Round int          `json:"round,omitempty"`
}

// ownFile is a file that this state wrote.
type ownFile struct {
	SHA256 string       `json:"sha256"`
	Page   frontier.Key `json:"page"`
	// URL and Job are those of the record that named it last.
	URL string       `json:"url"`
	Job frontier.Key `json:"job"`
}

// stored is what the state's tables hold.
type stored interface {
	entry | savedPage | ownFile | finding
}

func keyText(key frontier.Key) string { return string(binary.BigEndian.AppendUint64(nil, uint64(key))) }

// get returns the zero value for what is missing or damaged, so that its page is fetched in full.
func get[T stored](c *Crawler, table statedb.Table, key string) (value T, err error) {
	data, err := c.state.Get(table, key)
	if json.Unmarshal(data, &value) != nil {
		return *new(T), err
	}
	return value, err
}

func put[T stored](c *Crawler, table statedb.Table, key string, value T) error {
	data, _ := json.Marshal(value) // these types hold nothing that JSON cannot
	return c.state.Put(table, key, data)
}

// each passes over what is damaged.
func each[T stored](c *Crawler, table statedb.Table, prefix string, visit func(key string, value T) error) error {
	return c.state.Each(table, prefix, func(key string, data []byte) error {
		if value := new(T); json.Unmarshal(data, value) == nil {
			return visit(key, *value)
		}
		return nil
	})
}

// apply makes a finding part of the corpus, with body as its file if it has one. It may be repeated.
// Unless replaceAny is set, it leaves alone a file that is not as this state wrote it.
func (c *Crawler) apply(f *finding, body []byte, replaceAny bool) error {
	if f.HasBody && f.File != "" {
		if c.pages == nil || !replaceAny && c.isSomeoneElses(f.File, f.SHA256) {
			c.leaveAlone(f.File)
			f.File, f.Saved.StaleFile = "", true
		} else if err := c.pages.Save(f.File, body); err != nil {
			return err
		}
	}
	if c.state == nil || f.isPassing() {
		return nil
	}
	if f.File != "" {
		if err := put(c, statedb.Files, f.File, ownFile{f.SHA256, f.Page, f.URL, f.Job}); err != nil {
			return err
		}
	}
	if f.Saved != nil {
		if err := put(c, statedb.Pages, keyText(f.Page), *f.Saved); err != nil {
			return err
		}
	}
	e := f.entry
	e.Change, e.Text = "", ""
	return put(c, statedb.Records, keyText(f.Job), e)
}

// isSomeoneElses reports whether there is a file that holds neither what this state wrote, nor the content with this hash.
func (c *Crawler) isSomeoneElses(name, hash string) bool {
	own, _ := get[ownFile](c, statedb.Files, name) // in doubt it is not ours
	found := c.pages.Hash(name)
	return c.pages.Exists(name) && (found == "" || found != own.SHA256 && found != hash)
}

func (c *Crawler) leaveAlone(name string) {
	if c.pages != nil {
		c.files.edited.Add(1)
		c.once.Event(&c.cfg.Log, "file", "", "edited").Str("file", name).Msg("someone else has written or changed this file, so it is left alone")
	}
}

// stagedKey keeps the findings of a site together.
func stagedKey(address string, job frontier.Key) string {
	return sitePrefix(siteOf(address)) + keyText(job)
}

func sitePrefix(site string) string { return site + "\x00" }

func (c *Crawler) stagingDir() string { return filepath.Join(c.cfg.StateDir, "staged") }

// stage keeps a finding aside. Its content waits in the state's folder, under its hash.
func (c *Crawler) stage(f *finding, body []byte) error {
	if f.Text != "" {
		body, f.Text, f.HasBody = []byte(f.Text), "", true
	}
	if f.HasBody {
		folder, err := c.stagingFolder()
		if err != nil {
			return err
		}
		if err := folder.Save(f.SHA256, body); err != nil {
			return err
		}
	}
	c.staging.Store(siteOf(f.URL), true)
	return put(c, statedb.Staged, stagedKey(f.URL, f.Job), *f)
}

// stagingFolder opens the folder for staged content when it is first needed.
func (c *Crawler) stagingFolder() (_ *pagestore.Store, err error) {
	c.openingStaged.Lock()
	defer c.openingStaged.Unlock()
	if c.staged == nil {
		if err = os.MkdirAll(c.stagingDir(), 0o700); err == nil {
			c.staged, err = pagestore.Open(c.stagingDir())
		}
	}
	return c.staged, err
}

// unstage returns a finding's content. If that was lost, the finding becomes a failure, and the next refresh fetches the page.
func (c *Crawler) unstage(f *finding) ([]byte, error) {
	if !f.HasBody {
		return nil, nil
	}
	folder, err := c.stagingFolder()
	if err != nil {
		return nil, err
	}
	body, _ := folder.Read(f.SHA256)
	if revalidate.ContentHash(body) != f.SHA256 {
		f.Record = Record{URL: f.URL, Depth: f.Depth, Outcome: progress.Failed, Reason: "error", Error: "its content is missing from the state's folder", Retryable: true}
		f.HasBody, f.Saved = false, nil
	}
	return body, nil
}

// dropStaged forgets all findings, and removes their content. Other files in that folder are not ours, and stay.
func (c *Crawler) dropStaged() error {
	err := c.state.Each(statedb.Staged, "", func(key string, _ []byte) error { return c.state.Put(statedb.Staged, key, nil) })
	if err := cmp.Or(err, c.state.Sync(), c.closeStaged()); err != nil {
		return err
	}
	files, _ := os.ReadDir(c.stagingDir())
	for _, file := range files {
		if isHash(file.Name()) {
			_ = os.Remove(filepath.Join(c.stagingDir(), file.Name())) // the next round tries again
		}
	}
	_ = os.Remove(c.stagingDir())
	return nil
}

var isHash = regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString

func (c *Crawler) closeStaged() (err error) {
	if c.staged != nil {
		err, c.staged = c.staged.Close(), nil
	}
	return err
}
