package crawler

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/revalidate"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/progress"
)

// Record is the line of output for one URL. Fields are only ever added.
type Record struct {
	URL         string           `json:"url"`
	FinalURL    string           `json:"final_url,omitempty"`
	Outcome     progress.Outcome `json:"outcome"`
	Status      int              `json:"status,omitempty"`
	ContentType string           `json:"content_type,omitempty"`
	Bytes       *int             `json:"bytes,omitempty"`
	Title       string           `json:"title,omitempty"`
	File        string           `json:"file,omitempty"`
	Reason      string           `json:"reason,omitempty"`
	// Evidence explains a skip, and Error a failure.
	Evidence  string         `json:"evidence,omitempty"`
	Error     string         `json:"error,omitempty"`
	Retryable bool           `json:"retryable,omitempty"`
	Signals   optout.Signals `json:"signals,omitempty"`

	// Rendered is set if the page is as its scripts left it.
	Rendered bool `json:"rendered,omitempty"`

	SHA256    string `json:"sha256,omitempty"`
	Canonical string `json:"canonical,omitempty"`
	// Change is set in a refresh, and Pruned names the file that it removed.
	Change revalidate.Change `json:"change,omitempty"`
	Pruned string            `json:"pruned,omitempty"`
	// Held is set if its site's changes are held back. It then has no Change.
	Held bool `json:"held,omitempty"`

	// FoundOn is the page or sitemap that first led to URL, and Depth the links from a named URL.
	FoundOn   string    `json:"found_on,omitempty"`
	Depth     int       `json:"depth"`
	FetchedAt time.Time `json:"fetched_at,omitzero"`
	Charset   string    `json:"charset,omitempty"`
	// Text is the page's main content, if it is converted and not saved as a file.
	Text string `json:"text,omitempty"`

	bytesSaved, fileSize int
}

// isFiltered reports whether the URL may end differently with other flags.
func (r *Record) isFiltered() bool {
	return r.Reason == reasonExcluded || r.Reason == reasonNoParent || r.Reason == reasonNotHTTPS || r.Reason == reasonAction || r.Reason == extensions.ReasonPrivateAddress
}

// WriteJSON writes a line with one Write, so that a kill cuts none short.
func WriteJSON[T Record | Report](w io.Writer, line *T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(line)
}

func (c *Crawler) write(r *Record) error {
	if err := WriteJSON(c.cfg.Records, c.withoutSecrets(*r)); err != nil {
		return fmt.Errorf("cannot write the records: %w", err)
	}
	return nil
}

// cause strips the method and the URL with which net/http's client wraps every error.
func cause(err error) error {
	if wrapped, ok := err.(*url.Error); ok { //nolint:errorlint // Only the outermost is the client's.
		return wrapped.Err
	}
	return err
}

// errorText words a request's error for a record or a report.
func errorText(err error) string {
	text := safetext.Clean(cause(err).Error(), 500)
	if strings.HasPrefix(text, "failed to parse Location header") { // net/http's error has no type, and would quote a password
		return "the redirect's target: not a valid URL"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		text += " (--ca-cert FILE trusts a private authority or a self-signed certificate, if its name and dates are right)"
	}
	return text
}

// Reasons that only the crawler has for a record or a dropped URL.
const (
	reasonExcluded     = "excluded"
	reasonNoParent     = "no-parent"
	reasonNotHTTPS     = "not-https"
	reasonContentType  = "content-type"
	reasonRedirect     = "bad-redirect"
	reasonEnded        = "crawl-ended"
	reasonNofollow     = "nofollow"
	reasonAction       = "action"
	reasonNoContent    = "no-content"
	reasonNotConverted = "not-converted"
	reasonLoggedOut    = "logged-out"
	reasonLoginForm    = "login-form"
	reasonUnlisted     = "unlisted"
)
