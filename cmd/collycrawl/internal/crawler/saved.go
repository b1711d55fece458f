package crawler

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/revalidate"
	"github.com/collycrawl/collycrawl/progress"
)

// maxSavedHeader bounds the bytes of a page's headers in the state. A page with more is always fetched in full.
const maxSavedHeader = 8 << 10

// savedPage is what the state keeps of a page, under the URL at which its redirects ended.
// It has no body, and no links: those are in the state as jobs of their own.
type savedPage struct {
	revalidate.Copy
	// Meta is the page's opt-out meta tags, as they applied to the robots names in Agents. After a 304 it is judged as the body.
	Meta   string `json:"meta,omitempty"`
	Agents string `json:"agents,omitempty"`
	// NoFollow is set if its links were not queued.
	NoFollow bool `json:"nofollow,omitempty"`
	// Lastmod is a hash of its lastmod in the sitemap, and Fingerprint is for finding traps.
	Lastmod     uint64 `json:"lastmod,omitempty"`
	Fingerprint uint64 `json:"fingerprint,omitempty"`

	Title     string `json:"title,omitempty"`
	Canonical string `json:"canonical,omitempty"`
	Charset   string `json:"charset,omitempty"`
	// Format is the form of the content that SHA256 and File stand for. It is empty for a page as it was sent.
	Format   string `json:"format,omitempty"`
	File     string `json:"file,omitempty"`
	FileSize int    `json:"file_size,omitempty"`
	// StaleFile is set if the page has changed in a run that saved no files.
	StaleFile bool `json:"stale_file,omitempty"`

	// Change is what its record said in Round, for when a kill repeats that record.
	Round  int               `json:"round,omitempty"`
	Change revalidate.Change `json:"change,omitempty"`
}

// savedHeaders are those that a later request, or the judging of a 304, needs.
var savedHeaders = []string{
	"Etag", "Last-Modified", "Cache-Control", "Expires", "Date", "Age",
	"X-Robots-Tag", "Tdm-Reservation", "Tdm-Policy", "Content-Signal", "Content-Usage",
}

func headerToSave(got *page) http.Header {
	header, size := http.Header{"Content-Type": {got.media}}, len(got.contentType)
	for _, name := range savedHeaders {
		if values := got.header[name]; values != nil {
			header[name], size = values, size+len(strings.Join(values, ", "))
		}
	}
	if size > maxSavedHeader {
		return nil
	}
	return header
}

var tdmLifted = regexp.MustCompile(`(?i)<meta\s[^>]*tdm-reservation[^>]*>`)

// metaTags writes out again what a page's meta tags said.
func metaTags(signals optout.Signals, body []byte) (tags string) {
	for _, signal := range signals {
		switch {
		case signal.Source != optout.SourceMeta:
		case signal.Value == "":
			tags += fmt.Sprintf(`<meta name="robots" content="%s">`, signal.Name)
		default:
			tags += fmt.Sprintf(`<meta name="%s" content="%s">`, signal.Name, html.EscapeString(signal.Value))
		}
	}
	// A tdm-reservation of 0 is not among the signals. It must be kept too, since it overrides a 1 in a header or in tdmrep.json.
	if !slices.ContainsFunc(signals, func(s optout.Signal) bool { return s.Name == optout.TDMReservation }) {
		if tag := tdmLifted.Find(body); len(tag) < 256 {
			tags += string(tag)
		}
	}
	return tags
}

func (c *Crawler) agents() string { return strings.Join(c.cfg.OptOut.Agents, ",") }

func (c *Crawler) savePage(key frontier.Key, page savedPage) error {
	value, _ := json.Marshal(page)
	return c.state.PutPage(key, value)
}

// recall loads p.saved for the URL that the job has reached. A state of version 1 has no savedPage,
// so the hash is then taken from the page's file.
func (c *Crawler) recall(p *page) error {
	if !c.compares(p) || p.savedFor == p.at.String() {
		return nil
	}
	value, err := c.state.Page(c.pageKey(p.at))
	if err != nil {
		return err
	}
	if p.saved = (savedPage{}); json.Unmarshal(value, &p.saved) != nil {
		p.saved = savedPage{} // unknown or damaged, so it is fetched in full
	}
	if p.savedFor = p.at.String(); p.saved.SHA256 == "" && p.saved.File == "" && c.pages != nil && lastEndOf(p).Outcome == progress.Read {
		if name, body := c.pages.Find(p.at, c.cfg.MaxPageSize); name != "" {
			p.saved.SHA256, p.saved.File, p.saved.FileSize = revalidate.ContentHash(body), name, len(body)
		}
	}
	return nil
}

// hasFile reports whether a page's file is still there, is current, and has this run's format.
func (c *Crawler) hasFile(saved *savedPage) bool {
	return c.pages != nil && !saved.StaleFile && saved.Format == c.cfg.Format.id && c.pages.Has(saved.File, saved.FileSize)
}

// savedCopies is the state as a revalidate.Store. It spares a site the pages that have not changed since they were saved.
type savedCopies struct{ *Crawler }

// Find returns the copy to ask the site about, or nil if the page is needed in full.
func (c savedCopies) Find(req *http.Request) *revalidate.Copy {
	p := pageOf(extensions.TaskIn(req.Context()))
	switch saved := &p.saved; {
	case c.recall(p) != nil: // deliver meets the error again, and reports it
	case saved.Header == nil, !saved.YoungerThan(c.cfg.RefreshMaxAge):
	case c.pages != nil && !c.hasFile(saved):
	case saved.Agents != c.agents(), saved.Format != c.cfg.Format.id, saved.NoFollow && c.cfg.IgnoreNofollow: // it was read with other flags
	case c.pages == nil && c.cfg.Format.converts() && saved.Round == c.round.Number: // a kill may have lost the record that held its text
	default:
		saved.Body = []byte(saved.Meta)
		return &saved.Copy
	}
	return nil
}

// Trusted returns the copy if no request is needed: the sitemap gives the same lastmod as before
// or, if it gives none, the page's max-age or Expires has not run out.
func (c savedCopies) Trusted(req *http.Request) *revalidate.Copy {
	if !c.cfg.TrustFreshness || c.Find(req) == nil {
		return nil
	}
	p := pageOf(extensions.TaskIn(req.Context()))
	lastmod := c.lastmods.get(c.pageKey(p.at))
	if p.trusted = lastmod == 0 && p.saved.IsFresh() || lastmod != 0 && lastmod == p.saved.Lastmod; !p.trusted {
		return nil
	}
	return &p.saved.Copy
}
