package redislimit

import (
	"context"
	"errors"
	"sync"
)

const stepsAtOnce = 32

// gate makes a busy process queue before it reads a record. If it queued in the
// client's pool, between the read and the swap, the record would often have
// changed by then, and a long queue would look like a silent server.
type gate struct {
	inside chan struct{}

	mu     sync.Mutex
	silent chan struct{} // closed and replaced when Redis does not answer
}

func newGate() *gate {
	return &gate{inside: make(chan struct{}, stepsAtOnce), silent: make(chan struct{})}
}

func (g *gate) enter(ctx context.Context) error {
	g.mu.Lock()
	silent := g.silent
	g.mu.Unlock()
	select {
	case g.inside <- struct{}{}:
		return nil
	case <-silent:
		return errSilent
	case <-ctx.Done():
		return ctx.Err()
	}
}

// leave takes the step's error. If Redis was silent, those in the queue need not each find that out.
func (g *gate) leave(err error) {
	if errors.Is(err, errSilent) {
		g.mu.Lock()
		close(g.silent)
		g.silent = make(chan struct{})
		g.mu.Unlock()
	}
	<-g.inside
}
