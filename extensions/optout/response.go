package optout

import (
	"bytes"
	"io"
	"net/http"
	"sync"
)

// MaxScanSize is how many bytes of a page are searched for meta tags, unless
// [Policy.Response] is given another limit.
const MaxScanSize = 10 << 20

// Response returns the signals of a live response.
//
// The body is left unread if the headers settle that the page is skipped, or if
// it is not HTML; without a Content-Type, its start is read to find that out.
// A reservation in a header or tdmrep.json does not settle it for HTML, where a
// meta tag can lift it.
//
// Otherwise Response searches the first maxBytes of the body, or MaxScanSize if
// maxBytes is not positive, inflating to at most the larger of the two. It
// replaces resp.Body with one that yields exactly the bytes that were sent.
//
// An error from reading the body is returned as it is, with no signals.
// The caller closes resp.Body in every case.
func (p Policy) Response(site Site, resp *http.Response, maxBytes int64) (Signals, error) {
	signals := p.beforeBody(site, resp.Header)
	format := formatOf(resp.Header)
	if _, settled := signals.Skip(); settled || !format.mayBeHTML || resp.Body == nil || resp.Body == http.NoBody ||
		resp.StatusCode == http.StatusSwitchingProtocols {
		return p.afterBody(signals, site, resp.Header, pageMeta{}), nil
	}
	if maxBytes <= 0 {
		maxBytes = MaxScanSize
	}
	body := newReplayBody(resp.Body)
	defer func() { resp.Body = body }() // not before: a Close would free the bytes under the scan

	start, err := body.peek(min(format.sniffSize(), maxBytes))
	if err != nil {
		return nil, err
	}
	var meta pageMeta
	if format.isHTML(start) {
		page, err := body.peek(maxBytes)
		if err != nil {
			return nil, err
		}
		meta = format.readMeta(page, p.Agents, max(maxBytes, MaxScanSize))
	}
	return p.afterBody(signals, site, resp.Header, meta), nil
}

// maxPooledSize keeps a rare huge page from holding memory for later ones.
const maxPooledSize = 2 << 20

// buffers saves about 40 µs on a 50 KB page, over twice the rest of the check.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// replayBody lets the start of a body be seen before it is read.
type replayBody struct {
	source io.ReadCloser

	// As with net/http's bodies, Close may be called while a Read is blocked.
	mu     sync.Mutex
	peeked *bytes.Buffer // nil once it is back in the pool
	err    error         // what follows the peeked bytes; nil if source has more
	closed bool
}

func newReplayBody(source io.ReadCloser) *replayBody {
	return &replayBody{source: source, peeked: buffers.Get().(*bytes.Buffer)}
}

// peek returns the first n bytes, or all if there are fewer. It may be used,
// and its result is valid, only until the first Read or Close.
func (b *replayBody) peek(n int64) ([]byte, error) {
	if missing := n - int64(b.peeked.Len()); missing > 0 && b.err == nil {
		read, err := b.peeked.ReadFrom(io.LimitReader(b.source, missing))
		if err != nil {
			b.err = err
			return nil, err
		}
		if read < missing {
			b.err = io.EOF
		}
	}
	return b.peeked.Bytes(), nil
}

func (b *replayBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	if b.peeked != nil && b.peeked.Len() > 0 {
		defer b.mu.Unlock()
		return b.peeked.Read(p)
	}
	b.releaseLocked()
	err := b.err
	b.mu.Unlock()
	if err != nil {
		return 0, err
	}
	return b.source.Read(p)
}

func (b *replayBody) Close() error {
	b.mu.Lock()
	b.releaseLocked()
	wasClosed := b.closed
	b.closed, b.err = true, http.ErrBodyReadAfterClose
	b.mu.Unlock()
	if wasClosed {
		return nil
	}
	return b.source.Close()
}

func (b *replayBody) releaseLocked() {
	if b.peeked != nil && b.peeked.Cap() <= maxPooledSize {
		b.peeked.Reset()
		buffers.Put(b.peeked)
	}
	b.peeked = nil
}
