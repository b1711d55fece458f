package limits

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/fetch/challenge"
	"github.com/collycrawl/collycrawl/internal/fetch/filelimit"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/text/inflate"
	"github.com/collycrawl/collycrawl/internal/text/peek"
)

// result is what came of one attempt.
type result struct {
	resp *http.Response
	err  error
	// took is the time from the request's writing to the answer's headers.
	took      time.Duration
	challenge bool
	// cancelled is set if the caller's context had ended.
	cancelled bool
	attempt   *attempt.Attempt
	body      *bodyEnd
}

// maxRefusalBody is how much of an answer that is not delivered is kept for its error.
const maxRefusalBody = 64 << 10

// discard closes the answer, and returns the start of its body unless it is a challenge.
func (r result) discard() string {
	if r.resp == nil {
		return ""
	}
	var start bytes.Buffer
	attempt.Discard(struct {
		io.Reader
		io.Closer
	}{io.TeeReader(r.resp.Body, &start), r.resp.Body}, r.attempt.Cancel)
	if r.challenge {
		return ""
	}
	return string(inflate.Start(r.resp.Header, start.Bytes(), maxRefusalBody))
}

// isOurs reports whether the attempt failed for a reason that says nothing of the host.
func (r result) isOurs() bool {
	return r.err != nil && (r.cancelled || filelimit.Exhausted(r.err) || errors.Is(r.err, retry.ErrUnanswered) || !retry.FromNetwork(r.err))
}

// send makes one attempt. The turn ends with the response's body, or with the error.
func (t *Transport) send(req *http.Request, turn *Turn) (r result) {
	ctx := WithLine(req.Context(), nil) // the base transport may make requests of its own
	w := &wireWatch{turn: turn, base: t.base(), started: time.Now(), answers: turn.host.answers.Load()}
	w.attempt = attempt.Start(httptrace.WithClientTrace(ctx, w.trace()), attempt.Limit{Whole: t.Timeout, Stall: t.StallTimeout}, w.end)
	r.body = &w.body
	r.resp, r.err = w.attempt.Send(w, req)
	r.took, r.challenge, r.attempt, r.cancelled = w.took, w.challenge, w.attempt, req.Context().Err() != nil
	switch {
	case r.err == nil && req.URL.Path == "/robots.txt":
		// It opens the first connection, which a busy server may accept long after the request
		// was written. So the first page counts its interval from this answer.
		turn.host.mu.Lock()
		turn.host.noteLeft(time.Now())
		turn.host.mu.Unlock()
	case r.err != nil && w.resent.Load():
		r.err = retry.ErrUnanswered
	case errors.Is(r.err, context.DeadlineExceeded) && !r.cancelled:
		w.closeIfSilent()
	case filelimit.Exhausted(r.err):
		t.CloseIdleConnections()
	}
	return r
}

// wireWatch follows one attempt through the base transport.
type wireWatch struct {
	turn    *Turn
	base    http.RoundTripper
	attempt *attempt.Attempt
	started time.Time
	answers uint32 // how many the host had given by then

	conn             atomic.Pointer[tls.Conn]
	connecting       atomic.Int64 // the time until the request was written
	awaiting, resent atomic.Bool  // it is written but not answered; net/http has tried to send it again
	took             time.Duration
	challenge        bool
	body             bodyEnd
}

// end lets the host's record learn how the body has ended before the next request can leave.
func (w *wireWatch) end(err error) {
	w.body.end(err)
	w.turn.end()
}

// bodyEnd joins the end of a body to the function that judges it, whichever comes first.
type bodyEnd struct {
	mu    sync.Mutex
	ended bool
	err   error
	judge func(error)
}

func (b *bodyEnd) end(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.ended {
		if b.ended, b.err = true, err; b.judge != nil {
			b.judge(err)
		}
	}
}

func (b *bodyEnd) then(judge func(error)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.judge = judge; b.ended {
		judge(b.err)
	}
}

func (w *wireWatch) trace() *httptrace.ClientTrace {
	return &httptrace.ClientTrace{
		// After a reset on a reused connection net/http would send the request
		// again at once. That must wait for a turn of its own.
		GetConn: func(string) {
			if w.awaiting.Load() {
				w.resent.Store(true)
				if isHTTP2(w.conn.Load()) {
					w.attempt.Cancel()
				}
			}
		},
		// An HTTP/1 resend is stopped only here. Stopped sooner, it would leave its new connection in
		// the pool. The retry would take that for a reused one, and not count its failure against the site.
		GotConn: func(info httptrace.GotConnInfo) {
			conn, _ := info.Conn.(*tls.Conn)
			w.conn.Store(conn)
			if w.resent.Load() {
				w.attempt.Cancel()
				if !isHTTP2(conn) {
					_ = info.Conn.Close() // it would write the request before it looks at the context
				}
			}
		},
		WroteHeaders: func() {
			w.awaiting.Store(true)
			w.connecting.Store(int64(time.Since(w.started)))
			w.turn.written()
		},
		GotFirstResponseByte: func() { w.awaiting.Store(false) },
	}
}

// RoundTrip looks for a challenge, within the attempt's time and before its body can end the turn.
func (w *wireWatch) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := w.base.RoundTrip(req)
	if err != nil || resp == nil {
		return nil, retry.ExplainTunnel(err)
	}
	w.took = time.Since(w.started) - time.Duration(w.connecting.Load())
	w.challenge = challenge.InHeader(resp.Header)
	if !w.challenge && resp.Body != nil && resp.StatusCode >= http.StatusOK && challenge.MayBeInBody(resp.Header) {
		body := peek.NewBody(resp.Body)
		var start []byte
		// It reads in steps, so that a slow body is seen to make progress. The reader meets any error in its place.
		for size := attempt.MinSpeed; size <= challenge.BodySize && len(start) == size-attempt.MinSpeed; size += attempt.MinSpeed {
			had := len(start)
			start, _ = body.Peek(int64(size))
			w.attempt.Credit(len(start) - had)
		}
		w.challenge, resp.Body = challenge.InBody(resp.Header, start), body
	}
	return resp, nil
}

// closeIfSilent ends an HTTP/2 connection on which nothing has been answered since the
// attempt began. net/http would go on using it, and every later request would time out too.
func (w *wireWatch) closeIfSilent() {
	if conn := w.conn.Load(); isHTTP2(conn) && w.turn.host.answers.Load() == w.answers {
		_ = conn.NetConn().Close() // TLS would first try to say goodbye
	}
}

func isHTTP2(conn *tls.Conn) bool {
	return conn != nil && conn.ConnectionState().NegotiatedProtocol == "h2"
}
