package extensions

import (
	"fmt"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch"
)

// ErrBudgetSpent is what a [Queue]'s Run returns, wrapped, if [WithMaxTime] or [WithMaxBytes] has ended it with work left.
var ErrBudgetSpent = fetch.ErrBudgetSpent

// WithMaxTime shuts the crawl down, as [Crawl.Shutdown] does, this long after the call that is given
// the option. Zero lifts the limit. On a job it is a limit of the job's own.
//
// A queue gives its requests in flight 10 more seconds, and then cancels them. They stay
// queued with the rest, so that with a store the next process goes on and loses nothing.
func WithMaxTime(d time.Duration) Option {
	return func(s *settings) {
		if s.Budget.Time, s.Budget.Since = d, time.Now(); d < 0 {
			s.reject(fmt.Errorf("a time budget cannot be negative, as %v is", d))
		}
	}
}

// WithMaxBytes is [WithMaxTime] for the bytes on the wire that [Crawl.Stats] counts. What is in flight
// when they are reached comes on top.
func WithMaxBytes(n int64) Option {
	return func(s *settings) {
		if s.Budget.Bytes = n; n < 0 {
			s.reject(fmt.Errorf("a budget of bytes cannot be negative, as %d is", n))
		}
	}
}

// BudgetSpent returns an error that matches [ErrBudgetSpent] once a budget has shut the crawl down, and
// else nil. It tells a program that calls Visit why its requests end with [ErrInterrupted].
func (cr *Crawl) BudgetSpent() error { return cr.hook.Spent() }
