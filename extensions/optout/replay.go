package optout

import (
	"bytes"
	"io"
	"net/http"
	"sync"
)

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
