package crawler

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/revalidate"
)

// maxSavedHeader bounds the bytes of a page's headers in the state. A page with more is always fetched in full.
const maxSavedHeader = 8 << 10

// savedPage is what the state keeps of a page, under the URL at which its redirects ended.
// It has no body, and no links: those are in the state as jobs of their own.
type savedPage struct {
	revalidate.Copy
	// Meta stands in for the body, with what its meta tags said to Agents.
	Meta     string `json:"meta,omitempty"`
	Agents   string `json:"agents,omitempty"`
	NoFollow bool   `json:"nofollow,omitempty"`
	// Lastmod is what the sitemap said of it.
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
	// A 0 is no signal, but it overrides a 1 in a header or in tdmrep.json.
	if !slices.ContainsFunc(signals, func(s optout.Signal) bool { return s.Name == optout.TDMReservation }) {
		if tag := tdmLifted.Find(body); len(tag) < 256 {
			tags += string(tag)
		}
	}
	return tags
}

func (c *Crawler) agents() string { return strings.Join(c.cfg.Polite.OptOut.Agents, ",") }

// loadPage returns the zero value if nothing is known.
func (c *Crawler) loadPage(key frontier.Key) (page savedPage, err error) {
	value, err := c.state.Page(key)
	if value != nil && json.Unmarshal(value, &page) != nil {
		page = savedPage{} // it is fetched in full
	}
	return page, err
}

func (c *Crawler) savePage(key frontier.Key, page savedPage) error {
	value, _ := json.Marshal(page)
	return c.state.PutPage(key, value)
}
