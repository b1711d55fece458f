// Package pdf turns a PDF into Markdown or text, and finds its title and links.
//
// The engine is PDFium, run as WebAssembly: it needs no cgo, and can reach neither files nor the
// network. It starts when the first PDF is read, and keeps its compiled form in the folder
// collycrawl of [os.UserCacheDir].
package pdf

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/collycrawl/collycrawl/extensions/optout"
)

// The reasons why a PDF gives no Document. Test for them with errors.Is.
var (
	ErrNoText   = errors.New("the PDF holds no text; it may be a scan")
	ErrLocked   = errors.New("the PDF is locked")
	ErrDamaged  = errors.New("the PDF is damaged")
	ErrLimit    = errors.New("the PDF is over a limit")
	ErrOptedOut = errors.New("the PDF opts out")
)

// OptOutError is the error for a PDF whose own metadata reserves its mining rights.
type OptOutError struct {
	// Signals holds the reservation, and then its policy if there is one.
	Signals optout.Signals
}

func (e *OptOutError) Error() string { return fmt.Sprintf("%v: %v", ErrOptedOut, e.Signals[0]) }

// Unwrap returns [ErrOptedOut].
func (e *OptOutError) Unwrap() error { return ErrOptedOut }

// A Document is what was read from a PDF.
type Document struct {
	// Title, Author and Description are one line each, safe to print, and empty unless the PDF states them.
	Title, Author, Description string
	// Links holds the http and https URLs that can be clicked in the PDF, each once, with no fragment.
	Links []string
	// Signals holds the TDM reservation that [IgnoreOptOut] has let pass, if any.
	Signals optout.Signals

	// The lines of a paragraph are joined by line breaks.
	paragraphs []string
}

// settings holds the options and the limits of one reading.
type settings struct {
	policy optout.Policy
	// maxOutput is the most bytes of text and links together.
	maxPages, maxOutput int
	maxTime             time.Duration
}

// An Option changes how a PDF is read.
type Option func(*settings)

// IgnoreOptOut reads a PDF although its metadata reserves its mining rights.
func IgnoreOptOut() Option { return func(s *settings) { s.policy.IgnoreAI = true } }

// Read reads a PDF that came from the URL base, against which its links are resolved.
// It is safe for concurrent use; two PDFs are read at a time, and the rest wait.
//
// A PDF may have 2,000 pages and 16 MiB of text, and take 512 MiB of the engine's
// memory and five minutes. One that needs more is an error: no Document is cut short.
func Read(ctx context.Context, data []byte, base *url.URL, opts ...Option) (*Document, error) {
	set := settings{maxPages: 2000, maxOutput: 16 << 20, maxTime: 5 * time.Minute}
	for _, opt := range opts {
		opt(&set)
	}
	r := reader{settings: set, base: base, linked: map[string]bool{}}
	if err := withEngine(ctx, set.maxTime, func(e engine) error { return r.read(e, data) }); err != nil {
		return nil, err
	}
	doc := r.doc // a copy, so that the engine's memory is let go
	return &doc, nil
}
