// Package peek looks at the start of a stream without using it up.
package peek

import (
	"bytes"
	"io"
	"net/http"
	"sync"
)

// maxPooled keeps a rare huge page from holding memory for later ones.
const maxPooled = 2 << 20

// Every page passes here, and growing a new buffer for each would be most of a crawl's garbage.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Body lets the start of a body be seen before it is read. If the body fails during
// Peek, Read gives the same error after the bytes that came before it; a bufio.Reader would lose it.
type Body struct {
	source io.ReadCloser

	// As with net/http's bodies, Close may be called while a Read is blocked.
	mu     sync.Mutex
	peeked *bytes.Buffer // nil once it is back in the pool
	err    error         // what follows the peeked bytes; nil if source has more
	closed bool
}

// NewBody returns a Body that gives all of source, and closes it.
func NewBody(source io.ReadCloser) *Body {
	return &Body{source: source, peeked: buffers.Get().(*bytes.Buffer)}
}

// Peek returns the first n bytes, or fewer if the body ends or fails. The end is no
// error. Peek may be used, and its result is valid, only until the first Read or Close.
func (b *Body) Peek(n int64) ([]byte, error) {
	if missing := n - int64(b.peeked.Len()); missing > 0 && b.err == nil {
		_, b.err = io.CopyN(b.peeked, b.source, missing)
	}
	if b.err == io.EOF { //nolint:errorlint // as for io.ReadAll, a wrapped EOF is a failure
		return b.peeked.Bytes(), nil
	}
	return b.peeked.Bytes(), b.err
}

func (b *Body) Read(p []byte) (int, error) {
	b.mu.Lock()
	if b.peeked != nil && b.peeked.Len() > 0 {
		defer b.mu.Unlock()
		return b.peeked.Read(p)
	}
	b.release()
	err := b.err
	b.mu.Unlock()
	if err != nil {
		return 0, err
	}
	return b.source.Read(p)
}

// Close closes the source, once.
func (b *Body) Close() error {
	b.mu.Lock()
	b.release()
	wasClosed := b.closed
	b.closed, b.err = true, http.ErrBodyReadAfterClose
	b.mu.Unlock()
	if wasClosed {
		return nil
	}
	return b.source.Close()
}

// release needs b.mu.
func (b *Body) release() {
	if b.peeked != nil && b.peeked.Cap() <= maxPooled {
		b.peeked.Reset()
		buffers.Put(b.peeked)
	}
	b.peeked = nil
}

// Head returns the first n bytes of r, or fewer if r ends or fails, and a reader
// of all of r. head is valid only until that is read from.
func Head(r io.Reader, n int) (head []byte, whole io.Reader) {
	body := NewBody(io.NopCloser(r))
	head, _ = body.Peek(int64(n))
	return head, body
}
