package crawler

import (
	"crypto/rand"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/sketch"
	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/revalidate"
	"github.com/collycrawl/collycrawl/internal/queue/statedb"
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
	// Render is the value of --render when it was read.
	Render string `json:"render,omitempty"`
	// IgnoredRobots is set if robots.txt was not asked.
	IgnoredRobots bool `json:"ignored_robots,omitempty"`
	// Asker is a hash of the credentials and varied headers that it was asked with, and Filters of the flags that judged its links.
	Asker   frontier.Key `json:"asker,omitempty"`
	Filters frontier.Key `json:"filters,omitempty"`
	// Source is a hash of its bytes as they were sent, and Text a sample of its words.
	Source uint64        `json:"source,omitempty"`
	Text   sketch.Sketch `json:"text,omitzero"`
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
	"Etag", "Last-Modified", "Cache-Control", "Expires", "Date", "Age", "Vary",
	"X-Robots-Tag", "Tdm-Reservation", "Tdm-Policy", "Content-Signal", "Content-Usage",
}

func headerToSave(got *page) http.Header {
	header, size := http.Header{"Content-Type": {got.media}}, len(got.contentType)
	for _, name := range savedHeaders {
		if values := got.header[name]; values != nil {
			header[name], size = values, size+len(strings.Join(values, ", "))
		}
	}
	// A 304 would hide a reservation in the file itself from a run that obeys it.
	if size > maxSavedHeader || slices.ContainsFunc(got.signals, func(s optout.Signal) bool { return s.Source == optout.SourceXMP }) {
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

// filters stands for the flags that drop links. Under others, a page must be downloaded for its links.
func (c *Crawler) filters() frontier.Key {
	return frontier.KeyOf("", c.cfg.filterText())
}

// asker stands for all in a request that may change the page: the user's credentials, and the headers
// that the answer's Vary names. It is 0 without any. The URL salts the hash.
func (c *Crawler) asker(p *page, request, answer http.Header) frontier.Key {
	own := c.collector.header(p.at)
	own.Del("User-Agent")
	for _, name := range revalidate.Vary(answer) {
		if !strings.EqualFold(name, "Accept-Encoding") { // what is kept is decompressed
			own["Vary "+strings.ToLower(name)] = request.Values(name)
		}
	}
	if c.cfg.Cookies != nil {
		own["Cookie file"] = []string{string(c.cfg.Cookies.given)}
	}
	if len(own) == 0 {
		return 0
	}
	return frontier.KeyOf(c.canonical(p.at.String()), fmt.Sprintf("%q", own))
}

// recollection is what the state knows of a job, and what the job gathers for the state.
type recollection struct {
	// last is the entry of the job's URL, and saved the page at savedFor.
	last     entry
	saved    savedPage
	savedFor string
	// asked has the headers of the request as it left.
	asked http.Header

	text      sketch.Sketch
	passwords int
	twin      frontier.Key
	// content is for the page's file, if hasContent is set.
	content    []byte
	hasContent bool
	noMatch    bool
}

// recall loads what the state knows of a job, and of the page that it has reached.
func (c *Crawler) recall(p *page) (err error) {
	if c.round.Number == 0 || p.savedFor == p.at.String() {
		return nil
	}
	if p.last, err = get[entry](c, statedb.Records, keyText(p.Key)); err != nil || !c.compares(p) {
		return err
	}
	if p.saved, err = get[savedPage](c, statedb.Pages, keyText(c.pageKey(p.at))); err == nil {
		p.savedFor = p.at.String()
	}
	return err
}

// noteLastmod takes in a sitemap's lastmod. One that gives only a day, a month or a year
// says nothing until that has ended in every time zone, so until then it matches no other.
func (c *Crawler) noteLastmod(page *url.URL, lastmod string) {
	now := time.Now().UTC()
	westmost, eastmost := now.Add(-12*time.Hour).Format(time.DateOnly), now.Add(14*time.Hour).Format(time.DateOnly)
	if day := strings.TrimSpace(lastmod); len(day) <= len(westmost) && day >= westmost[:len(day)] && day <= eastmost {
		lastmod += rand.Text()
	}
	c.lastmods.put(c.pageKey(page), lastmod)
}

// hasFile reports whether a page's file is still there, is current, and has this run's format.
func (c *Crawler) hasFile(p *page, saved *savedPage) bool {
	return c.pages != nil && !saved.StaleFile && saved.Format == c.cfg.For(p.at).Format.id && c.pages.Has(saved.File, saved.FileSize)
}

// savedCopies is the state as a revalidate.Store. It spares a site the pages that have not changed since they were saved.
type savedCopies struct{ *Crawler }

// Find returns the copy to ask the site about, or nil if the page is needed in full.
func (c savedCopies) Find(req *http.Request) *revalidate.Copy {
	p := pageOf(extensions.TaskIn(req.Context()))
	p.asked = req.Header
	switch saved := &p.saved; {
	case c.recall(p) != nil: // deliver meets the error again, and reports it
	case saved.Header == nil, !saved.YoungerThan(c.cfg.RefreshMaxAge):
	case saved.Asker != c.asker(p, req.Header, saved.Header), slices.Contains(revalidate.Vary(saved.Header), "*"):
	case saved.Filters != 0 && saved.Filters != c.filters(), c.reread[siteOf(p.URL)]: // its links are needed
	case c.pages != nil && !c.hasFile(p, saved):
	case saved.Agents != c.agents(), saved.Format != c.cfg.For(p.at).Format.id, saved.Render != c.cfg.For(p.at).RenderMode, saved.NoFollow && c.cfg.IgnoreNofollow: // it was read with other flags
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
