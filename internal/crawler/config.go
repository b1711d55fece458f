// Package crawler is the crawler behind the command. It uses the plugins through
// their public API, and adds a frontier, a scope, records and saved state.
package crawler

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/limits"
)

// The command's defaults that the library has none for.
const (
	DefaultMaxPages    = 2000
	DefaultMaxPageSize = 10 << 20
	DefaultTimeout     = 10 * time.Second
)

const (
	workers          = 256
	idleConnections  = 1024
	maxHeaderBytes   = 256 << 10
	maxRedirects     = 10
	transientRetries = 2
)

// Config is all that the user can choose.
type Config struct {
	// Polite holds the options about politeness, but for Parallel and Retries,
	// which the crawler needs to know itself.
	Polite            []extensions.Option
	Parallel, Retries int

	UserAgent string
	// Header goes only to the origins that the user named.
	Header       http.Header
	Timeout      time.Duration
	HTTPSOnly    bool
	AllowPrivate bool
	// Proxy chooses a request's proxy, and may be nil.
	Proxy func(*http.Request) (*url.URL, error)
	// Dial opens connections. Nil means the system's way.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)

	Subdomains bool
	NoSitemaps bool
	// MaxDepth is the most links from a named URL, or negative for no limit.
	MaxDepth int
	// MaxPages is the most pages requested in a scope, or 0 for no limit.
	MaxPages         int
	Include, Exclude []*regexp.Regexp
	Accept           Accept
	MaxPageSize      int

	OutDir, StateDir string
	Records          io.Writer
	// Progress gets the progress lines, and may be nil.
	Progress io.Writer
	Log      zerolog.Logger
}

// DefaultConfig returns the command's defaults, with no output.
func DefaultConfig() Config {
	return Config{
		Parallel:    1,
		Retries:     limits.DefaultRetries,
		UserAgent:   "collycrawl",
		Timeout:     DefaultTimeout,
		MaxDepth:    -1,
		MaxPages:    DefaultMaxPages,
		MaxPageSize: DefaultMaxPageSize,
		Records:     io.Discard,
		Log:         zerolog.Nop(),
	}
}
