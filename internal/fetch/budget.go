package fetch

import (
	"context"
	"errors"
	"fmt"
	"time"
	"weak"
)

// ErrBudgetSpent is why a crawl that has used up its time or its bytes was shut down.
var ErrBudgetSpent = errors.New("the budget is spent")

// Budget is what a crawl or a job may use before it is shut down. A zero field is no limit.
type Budget struct {
	// Time counts from Since.
	Time  time.Duration
	Since time.Time
	Bytes int64
}

// budgetGrace is how long a queue's requests in flight may go on once the budget is spent.
const budgetGrace = 10 * time.Second

// watchTime sets the timer for a new time budget. It does not keep a finished job alive.
func (c *Crawl) watchTime(old, budget Budget) {
	if budget.Time == 0 || budget.Time == old.Time && budget.Since.Equal(old.Since) {
		return
	}
	self := weak.Make(c)
	time.AfterFunc(time.Until(budget.Since.Add(budget.Time)), func() {
		if c := self.Value(); c != nil && c.Settings().Budget.Since.Equal(budget.Since) && c.Settings().Budget.Time == budget.Time {
			c.spend(budget.Time.String())
		}
	})
}

// checkBytes is called each time that the crawl's bytes grow.
func (c *Crawl) checkBytes() {
	if limit := c.Settings().Budget.Bytes; limit > 0 && c.traffic.Bytes() >= limit && c.spent.Load() == nil {
		c.spend(fmt.Sprint(limit, " bytes"))
	}
}

func (c *Crawl) spend(budget string) {
	if err := fmt.Errorf("%w (%s)", ErrBudgetSpent, budget); c.Err() == nil && c.spent.CompareAndSwap(nil, &err) {
		c.Settings().Log.Info().Str("event", "budget").Msgf("%v; no more requests are sent", err)
		now, cancel := context.WithCancel(context.Background())
		cancel()
		_ = c.Shutdown(now) // the caller may be a request in flight, so it cannot wait for those
	}
}

// Spent returns an ErrBudgetSpent once c or its crawl was shut down for that reason, and else nil.
func (c *Crawl) Spent() error {
	for ; c != nil; c = c.parent {
		if err := c.spent.Load(); err != nil {
			return *err
		}
	}
	return nil
}

// CancelAfterGrace calls cancel a while after the budget was spent, so that no slow download outlasts it for long.
// It must be called at the shutdown, and does nothing if that has another cause.
func (c *Crawl) CancelAfterGrace(cancel context.CancelFunc) {
	if c.Spent() != nil {
		time.AfterFunc(budgetGrace, cancel)
	}
}
