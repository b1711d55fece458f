// Package crawler is the crawler behind the command. It is a Colly program on the public
// plugins and their queue, and adds a scope, links, records and files.
package crawler

import (
	"context"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/urlid"
	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/revalidate"
	"github.com/collycrawl/collycrawl/limits"
)

// The command's defaults that the library has none for.
const (
	DefaultMaxPages    = 2000
	DefaultMaxPageSize = 10 << 20
	DefaultTimeout     = 10 * time.Second
)

const (
	idleConnections  = 1024
	maxHeaderBytes   = 256 << 10
	transientRetries = 2
	maxRedirects     = 10
)

// Rules are the user's choices about robots.txt and opt-outs.
type Rules struct {
	OptOut                              optout.Policy
	IgnoreRobots, FailOpen, ObserveOnly bool
}

// Config is all that the user can choose.
type Config struct {
	Polite            Rules
	Limits            []limits.Option
	Parallel, Retries int

	UserAgent string
	// Header goes only to the origins that the user named.
	Header       http.Header
	Timeout      time.Duration
	HTTPSOnly    bool
	AllowPrivate bool
	// Cookies holds the user's cookies, and may be nil.
	Cookies *CookieJar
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
	SkipTraps      bool
	Params         urlid.Params
	// MaxDepth is the most links from a named URL, or negative for no limit.
	MaxDepth int
	// MaxPages is the most pages requested in a scope, or 0 for no limit.
	MaxPages         int
	Include, Exclude []*regexp.Regexp
	Accept           Accept
	MaxPageSize      int

	// Refresh reads the crawl in StateDir again. TrustFreshness then sends no request for what its
	// site calls unchanged, and Prune removes the files of pages that are gone or have opted out.
	Refresh, TrustFreshness, Prune bool
	// RefreshMaxAge is how long a page may go without a full fetch.
	RefreshMaxAge time.Duration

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
		Timeout:       DefaultTimeout,
		MaxDepth:      -1,
		MaxPages:      DefaultMaxPages,
		MaxPageSize:   DefaultMaxPageSize,
		RefreshMaxAge: revalidate.DefaultMaxAge,
		Records:       io.Discard,
		Log:           zerolog.Nop(),
	}
}
