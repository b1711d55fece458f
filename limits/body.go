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
	host      *host
	attempts  *retry.Attempts

	read int64
	sum  uint32 // of what was read
	err  error

	// As with net/http's bodies, Close may be called while a Read is blocked.
	mu     sync.Mutex
	closed bool
}

func (b *body) Read(p []byte) (n int, err error) {
	for n == 0 && b.err == nil {
		n, b.err = b.ReadCloser.Read(p)
		b.read, b.sum = b.read+int64(n), crc32.Update(b.sum, crc32.IEEETable, p[:n])
		if b.err != nil && !errors.Is(b.err, io.EOF) {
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
	if unwanted {
		return cause
	}
	b.host.mu.Lock()
	sick := b.host.record.Health.Sick != ""
	b.host.mu.Unlock()
	if b.attempts.Judge(retry.Answer{Err: cause, Served: true, Free: sick && retry.Transient(cause)}).Action != retry.Again {
		b.host.noteFailure(b.req, b.attempts)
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
	source := b.ReadCloser
	b.closed = true
	b.mu.Unlock()
	return source.Close()
}
