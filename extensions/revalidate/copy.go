// Package revalidate describes the copies of pages that let a crawl ask a site only whether a page
// has changed. extensions.WithRevalidation keeps them in a folder. A program that keeps them itself,
// as the command does in its state, gives a [Store] to extensions.WithRevalidationStore.
package revalidate

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Change says how a page compares with its copy.
type Change string

// The changes. A page is Gone only on a 404 or 410.
const (
	New       Change = "new"
	Changed   Change = "changed"
	Unchanged Change = "unchanged"
	Gone      Change = "gone"
)

// DefaultMaxAge is how long a page may go without a full fetch. A 304 need not show a new header.
const DefaultMaxAge = 30 * 24 * time.Hour

// A Store finds the copies that a program keeps. It must be safe for concurrent use.
type Store interface {
	// Trusted returns a copy that answers req with no request at all, or nil.
	Trusted(req *http.Request) *Copy
	// Find is given req as it leaves, and returns the copy to ask the site about, or nil.
	Find(req *http.Request) *Copy
}

// Copy is what is known of a page from when it was last read.
type Copy struct {
	Header http.Header `json:"header,omitempty"`
	SHA256 string      `json:"sha256,omitempty"`
	Size   int         `json:"size,omitempty"`
	// Uncompressed is as in http.Response.
	Uncompressed bool `json:"uncompressed,omitempty"`
	// Fetched is when its body last came, and Checked when the site last answered for it.
	Fetched time.Time `json:"fetched,omitzero"`
	Checked time.Time `json:"checked,omitzero"`
	// Body is what the callbacks get if the page is unchanged. Its meta tags are checked for opt-outs again.
	Body []byte `json:"-"`
}

// ContentHash is what decides whether a page that was fetched in full has changed.
func ContentHash(body []byte) string {
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:])
}

// NewCopy describes a page that has just come in full, by its ContentHash and size.
func NewCopy(header http.Header, hash string, size int) Copy {
	now := time.Now()
	return Copy{Header: storable(header), SHA256: hash, Size: size, Fetched: now, Checked: now}
}

// Confirmed returns the copy as it is after a 304, whose response reached the callbacks with header.
func (c Copy) Confirmed(header http.Header) Copy {
	c.Header, c.Checked = storable(header), time.Now()
	return c
}

// Compare says whether next differs from c.
func (c *Copy) Compare(next Copy) Change {
	if c.SHA256 == next.SHA256 {
		return Unchanged
	}
	return Changed
}

// IsGone reports whether a status says that a page is no more.
func IsGone(status int) bool { return status == http.StatusNotFound || status == http.StatusGone }

// unstorable matches the headers that may hold a credential, or that concern only their own moment.
var unstorable = regexp.MustCompile(`(?i)cookie|auth|token|secret|session|api-?key|rate-?limit|^retry-after$|^connection$|^keep-alive$`)

func storable(header http.Header) http.Header {
	kept := maps.Clone(header)
	maps.DeleteFunc(kept, func(name string, _ []string) bool { return unstorable.MatchString(name) })
	return kept
}

// YoungerThan reports whether the page was fetched in full within maxAge.
func (c *Copy) YoungerThan(maxAge time.Duration) bool {
	age := time.Since(c.Fetched)
	return age >= 0 && age < maxAge
}

// IsFresh reports whether the site has said that the page need not be asked for yet (RFC 9111, section 4.2).
func (c *Copy) IsFresh() bool {
	if _, always := cacheControl(c.Header, "no-cache"); always || NoStore(c.Header) {
		return false
	}
	var lifetime time.Duration
	if value, found := cacheControl(c.Header, "max-age"); found {
		lifetime = seconds(value)
	} else if expires, err := http.ParseTime(c.Header.Get("Expires")); err == nil {
		date, err := http.ParseTime(c.Header.Get("Date"))
		if err != nil {
			date = c.Checked
		}
		lifetime = expires.Sub(date)
	}
	return seconds(c.Header.Get("Age"))+max(time.Since(c.Checked), 0) < lifetime
}

func seconds(value string) time.Duration {
	n, _ := strconv.ParseUint(value, 10, 31) // too large a number gives the largest
	return time.Duration(n) * time.Second
}

// Vary returns the names of the request headers on which an answer says that it depends. "*" means that no copy will do.
func Vary(answer http.Header) []string {
	return strings.FieldsFunc(strings.Join(answer["Vary"], ","), func(r rune) bool { return r == ',' || r <= ' ' })
}

// NoStore reports whether a request or a response forbids keeping a copy.
func NoStore(header http.Header) bool {
	_, found := cacheControl(header, "no-store")
	return found
}

func cacheControl(header http.Header, directive string) (value string, found bool) {
	for item := range strings.SplitSeq(strings.Join(header["Cache-Control"], ","), ",") {
		if name, value, _ := strings.Cut(item, "="); strings.EqualFold(strings.TrimSpace(name), directive) {
			return strings.Trim(value, ` "`), true
		}
	}
	return "", false
}
