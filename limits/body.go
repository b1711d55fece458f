package limits

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"sync"

	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
)

// body is a response's body on its way to the caller. If it breaks off, the policy
// is asked as for any other failure.
type body struct {
	io.ReadCloser
	transport *Transport
	req       *http.Request
	status    int
	header    http.Header
	host      *host
	attempts  *retry.Attempts

	read int64
	sum  uint32 // of what was read
	err  error

	// As with net/http's bodies, Close may be called while a Read is blocked.
	mu            sync.Mutex
	whole, closed bool
}

func (b *body) Read(p []byte) (n int, err error) {
	for n == 0 && b.err == nil {
		n, b.err = b.ReadCloser.Read(p)
		b.read, b.sum = b.read+int64(n), crc32.Update(b.sum, crc32.IEEETable, p[:n])
		if errors.Is(b.err, io.EOF) {
			b.mu.Lock()
			b.whole = true
			b.mu.Unlock()
		} else if b.err != nil {
			b.err = b.retry(b.err)
		}
		if len(p) == 0 {
			break
		}
	}
	return n, b.err
}

// retry returns nil if the body can go on from a new response. The caller has
// part of the body by now, so the new one must begin with the same bytes.
func (b *body) retry(cause error) error {
	ctx := b.req.Context()
	b.mu.Lock()
	unwanted := b.closed || ctx.Err() != nil || b.status/100 != 2
	b.mu.Unlock()
	if unwanted || b.attempts.Judge(retry.Answer{Err: cause, Served: true}).Action != retry.Again {
		return cause
	}
	if brokeOff := retry.MarksOf(ctx).BrokeOff; brokeOff != nil {
		brokeOff()
	}
	req, err := attempt.Rewound(b.req)
	if err != nil {
		return cause
	}
	resp, _, err := b.transport.exchange(req, b.attempts)
	if err != nil {
		return err
	}
	b.mu.Lock()
	broken, closed := b.ReadCloser, b.closed
	b.ReadCloser = resp.Body
	b.mu.Unlock()
	_ = broken.Close()
	sum := crc32.NewIEEE()
	if _, err := io.CopyN(sum, resp.Body, b.read); err != nil && !errors.Is(err, io.EOF) {
		return b.retry(err)
	}
	if closed || resp.StatusCode != b.status || sum.Sum32() != b.sum {
		_ = resp.Body.Close()
		return fmt.Errorf("%w, and %w", cause, retry.ErrBodyChanged)
	}
	return nil
}

func (b *body) Close() error {
	b.mu.Lock()
	source, delivered := b.ReadCloser, b.whole && !b.closed
	b.closed = true
	b.mu.Unlock()
	if marks := retry.MarksOf(b.req.Context()); delivered && marks.Kind == retry.Page && (marks.Skipped == nil || !marks.Skipped.Load()) {
		b.host.noteServed(b.req, b.status, b.header)
	}
	return source.Close()
}
