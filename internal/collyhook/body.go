package collyhook

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/text/peek"
)

// defaultMaxBodySize is where Colly cuts a page, without a word, unless the program chooses another limit.
const defaultMaxBodySize = 10 << 20

// An OnResponseHeaders that takes this long may be waiting for a Visit of its own, which needs the page's turn.
const turnKeptForHeaders = 250 * time.Millisecond

// pageBody is a page's body as Colly gets it.
type pageBody struct {
	io.ReadCloser
	hook  *Hook
	visit *visit // nil on a plain clone, where only the body can tell how the request ends
	// first is the request that Colly made, and resp the answer that its redirects led to.
	first *http.Request
	resp  *http.Response
	// unread ends the host's turn if Colly does not begin to read. It is nil if no callback can hold Colly up.
	unread *time.Timer

	size          int
	begun, failed bool
}

func (b *pageBody) Read(p []byte) (int, error) {
	if !b.begun {
		b.begun = true
		b.keepTurn()
	}
	// Colly reads through an io.LimitReader, which shortens the buffer for the last bytes that it
	// allows. That shows the limit even of a plain clone.
	atDefaultLimit := b.size+len(p) == defaultMaxBodySize && len(p) < cap(p)
	n, err := b.ReadCloser.Read(p)
	if b.size += n; atDefaultLimit && n == len(p) && err == nil {
		if _, err = io.ReadFull(b.ReadCloser, make([]byte, 1)); err == nil {
			err = fmt.Errorf("%w of %d bytes, which is Colly's default MaxBodySize", fetch.ErrPageTooLarge, defaultMaxBodySize)
		}
	}
	if err != nil && err != io.EOF && !b.failed { //nolint:errorlint // As for io.ReadAll, a wrapped EOF is a failure.
		b.failed = true
		b.hook.ended(b.first, b.resp.Request, b.visit, Classify(err), err)
	}
	return n, err
}

// keepTurn reports whether the turn was about to be ended.
func (b *pageBody) keepTurn() bool { return b.unread != nil && b.unread.Stop() }

// Close is called on an unread body only after an Abort or a panic in OnResponseHeaders.
func (b *pageBody) Close() error {
	b.keepTurn()
	switch v := b.visit; {
	case b.failed:
	case v == nil && b.begun:
		b.hook.ended(b.first, b.resp.Request, nil, resultOf(b.first.Method, b.resp.StatusCode), nil)
	case v == nil:
		b.hook.ended(b.first, b.resp.Request, nil, fetch.Skipped(fetch.ReasonAborted), nil)
	case b.begun:
	case !v.request.IsAbort():
		b.hook.panicked(nil, v)
	case b.resp.StatusCode/100 != 2 && v.job != nil && v.paused == nil: // an error page is short, and reading it keeps the connection
		attempt.Discard(b.ReadCloser, v.job.cancel)
	}
	return b.ReadCloser.Close()
}

// readAhead runs read, which downloads some of the page for its OnResponseHeaders.
func (b *pageBody) readAhead(read func()) {
	if b.keepTurn() {
		defer b.unread.Reset(turnKeptForHeaders)
	}
	read()
}

// Peek returns the first n bytes of a page whose headers have come, and leaves them for Colly to read.
func (h *Hook) Peek(r *colly.Request, n int) (start []byte) {
	v := h.visits.byRequest(r)
	if v == nil || v.body == nil || v.body.begun {
		return nil
	}
	body := peek.NewBody(v.body.ReadCloser)
	v.body.ReadCloser = body
	v.body.readAhead(func() { start, _ = body.Peek(int64(n)) }) // Colly meets any error in its place
	return bytes.Clone(start)
}
