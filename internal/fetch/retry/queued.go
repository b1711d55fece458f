package retry

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"time"
)

// Queued travels in the context of a queue's requests. Such a request never waits:
// it ends in a [*Later], and its attempts are kept here for when the queue runs it again.
type Queued struct {
	// Due is the time for which the queue waited before this run, and Waited how long.
	Due    time.Time
	Waited time.Duration
	// Wake tells the queue that a host may be free sooner than a Later said.
	Wake func(host string)
	// Sending is called when a page has its turn. An error stops the request.
	Sending func() error

	mu       sync.Mutex
	attempts map[attemptsKey]*Attempts
}

type attemptsKey struct {
	kind Kind
	url  url.URL
}

// Later is the error of a queued request that must go on at another time.
type Later struct {
	// Host is the one whose turn it needs, and NotBefore when to ask for that turn.
	Host      string
	NotBefore time.Time
	// Retry is set if the request failed, and lets the host's other pages go first.
	Retry bool
}

func (l *Later) Error() string { return "put off until " + l.Host + " is due" }

// Deferred tells the caches that this is no answer to keep.
func (l *Later) Deferred() bool { return true }

// Deferral returns the error within err which says that a request was put off and not
// tried, or nil. Any transport can say so, with a method Deferred that returns true.
func Deferral(err error) error {
	if putOff, ok := errors.AsType[interface {
		error
		Deferred() bool
	}](err); ok && putOff.Deferred() {
		return putOff
	}
	return nil
}

// AttemptsFor returns req's account from an earlier run, if it is queued and has one, or else a new one.
func AttemptsFor(req *http.Request, kind Kind, limits Limits) *Attempts {
	q := QueuedIn(req.Context())
	if q == nil {
		return NewAttempts(req, kind, limits)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.attempts == nil {
		q.attempts = map[attemptsKey]*Attempts{}
	}
	key := attemptsKey{kind, *req.URL}
	key.url.User = nil // a pointer, which differs in every run
	if q.attempts[key] == nil {
		q.attempts[key] = NewAttempts(req, kind, limits)
	}
	return q.attempts[key]
}

// ForgetAttempts gives the job all its retries anew.
func (q *Queued) ForgetAttempts() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.attempts = nil
}

// Pause acts on the verdict Again. It sleeps, or gives a queued request its Later.
func Pause(ctx context.Context, host string, back bool, pause time.Duration) error {
	if QueuedIn(ctx) != nil {
		return &Later{Host: host, NotBefore: time.Now().Add(pause), Retry: back}
	}
	if pause <= 0 {
		return ctx.Err()
	}
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return ctx.Err()
}
