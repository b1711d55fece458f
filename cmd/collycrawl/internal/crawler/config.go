// Package crawler is the crawler behind the command. It is a Colly program on the public
// plugins and their queue, and adds a scope, links, records and files.
package crawler

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/urlid"
	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/revalidate"
	"github.com/collycrawl/collycrawl/internal/text/mediatype"
	"github.com/collycrawl/collycrawl/limits"
)

const (
	idleConnections  = 1024
	maxHeaderBytes   = 256 << 10
	transientRetries = 2
	maxRedirects     = 10
)

// Config is all that the user can choose.
type Config struct {
	OptOut                              optout.Policy
	IgnoreRobots, FailOpen, ObserveOnly bool
	Limits                              []limits.Option
	Parallel, Retries                   int

	UserAgent string
	// Header goes only to the origins that the user named, and HostHeader only to those of its host.
	Header       http.Header
	HostHeader   map[string]http.Header
	MaxBandwidth int64 // in bytes a second, or 0
	Timeout      time.Duration
	HTTPSOnly    bool
	AllowPrivate bool
	// Cookies holds the user's cookies, and may be nil.
	Cookies *CookieJar
	// Sign signs each request as it leaves, and may be nil.
	Sign func(*http.Request) error
	// RootCAs are the certificates to trust. Nil means the system's.
	RootCAs *x509.CertPool
	// Proxy chooses a request's proxy, and may be nil.
	Proxy func(*http.Request) (*url.URL, error)
	// Dial opens connections. Nil means the system's way.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Resolver finds the addresses that the guard checks. Nil means the system's way.
	Resolver extensions.Resolver

	Subdomains bool
	// NoParent keeps found URLs in or below the folders of the named ones.
	NoParent   bool
	NoSitemaps bool
	// IgnoreNofollow follows the links that a page or a rel attribute marks nofollow.
	IgnoreNofollow bool
	// FollowActions follows links such as "Log out" and "Delete" although the crawl has credentials.
	FollowActions bool
	SkipTraps     bool
	Params        urlid.Params
	// MaxDepth is the most links from a named URL, or negative for no limit.
	MaxDepth int
	// MaxPages is the most pages requested in a scope, or 0 for no limit.
	MaxPages int
	// DefaultCap says that the user did not choose MaxPages. It then leaves out no named URL.
	DefaultCap       bool
	Include, Exclude []*regexp.Regexp
	Accept           Accept
	MaxPageSize      int

	// Sites holds, by host, the settings that take the place of these for its scope, Format and rendering. See For.
	Sites map[string]*Config
	// HostMaxPages takes the place of MaxPages for its hosts. HostBandwidth holds besides MaxBandwidth.
	HostMaxPages  map[string]int
	HostBandwidth map[string]int64

	// Refresh reads the crawl in StateDir again. TrustFreshness then sends no request for what its
	// site calls unchanged, and Prune removes the files of pages that are gone or have opted out.
	Refresh, TrustFreshness, Prune bool
	// AcceptChanges applies what a refresh would hold back.
	AcceptChanges bool
	// RefreshMaxAge is how long a page may go without a full fetch.
	RefreshMaxAge time.Duration

	// MaxTime and MaxBytes are the budget of this run, and 0 for no limit.
	MaxTime  time.Duration
	MaxBytes int64

	// Renderer, if set, runs the scripts of pages. RenderMode tells a later run which pages it was given.
	Renderer   extensions.Renderer
	RenderMode string

	// Shared, if set, holds the crawl in place of StateDir. The caller closes it.
	Shared frontier.Store

	// Format is the form in which a page is saved, or put in its record without OutDir.
	Format           Format
	OutDir, StateDir string
	Records          io.Writer
	// Progress gets the progress lines, and may be nil.
	Progress io.Writer
	Log      zerolog.Logger
}

// DefaultConfig returns the command's defaults, with no output.
func DefaultConfig() Config {
	return Config{
		Parallel:      1,
		Retries:       limits.DefaultRetries,
		UserAgent:     "collycrawl",
		Timeout:       10 * time.Second,
		MaxDepth:      -1,
		MaxPages:      2000,
		MaxPageSize:   10 << 20,
		RefreshMaxAge: revalidate.DefaultMaxAge,
		Records:       io.Discard,
		Log:           zerolog.Nop(),
	}
}

// Accept is the kinds of content to download besides HTML and text.
type Accept []string

// Extensions whose media type is known the same way on every machine, or that have several.
var typesOf = map[string][]string{
	"all":   {"*/*"},
	"*":     {"*/*"},
	"image": {"image/*"},
	"audio": {"audio/*"},
	"video": {"video/*"},
	"text":  {"text/*"},
	"json":  {"application/json", "*+json"},
	"xml":   {"application/xml", "*+xml"},
	"zip":   {"application/zip", "application/x-zip-compressed"},
	"gz":    {"application/gzip", "application/x-gzip"},
	"epub":  {"application/epub+zip"},
	"js":    {"application/javascript", "application/x-javascript"},
	"md":    {"text/markdown"},
}

// ParseAccept reads the values of --accept: file extensions such as "pdf", media types such as
// "image/png" or "image/*", and "all".
func ParseAccept(names []string) (Accept, error) {
	var accept Accept
	for _, given := range names {
		name := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(given)), ".")
		switch byExtension := mime.TypeByExtension("." + name); {
		case typesOf[name] != nil:
			accept = append(accept, typesOf[name]...)
		case strings.Count(name, "/") == 1:
			accept = append(accept, name)
		case byExtension != "":
			accept = append(accept, mediatype.Of(byExtension))
		default:
			return nil, fmt.Errorf("--accept: %q is not a known kind of file; give its media type, such as application/pdf", given)
		}
	}
	return accept, nil
}

func (a Accept) allows(media string) bool {
	if mediatype.IsText(media) {
		return true
	}
	major, _, _ := strings.Cut(media, "/")
	_, suffix, _ := strings.Cut(media, "+")
	return slices.ContainsFunc(a, func(pattern string) bool {
		return pattern == media || pattern == "*/*" || pattern == major+"/*" || pattern == "*+"+suffix
	})
}
