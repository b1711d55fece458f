package main

import (
	"bytes"
	"context"
	"io"
	"os"
	"sync"
	"time"
)

// stuckAfter is how long a write may still take once the command is interrupted.
const stuckAfter = time.Second

// interruptibleWriter gives up on a pipe that nobody reads, so that Ctrl-C can still save and end.
type interruptibleWriter struct {
	ctx context.Context
	to  io.Writer

	mu    sync.Mutex
	stuck bool
}

func interruptible(ctx context.Context, w io.Writer) io.Writer {
	if file, ok := w.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return w // it never waits for a reader
		}
	}
	return &interruptibleWriter{ctx: ctx, to: w}
}

func (w *interruptibleWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stuck {
		return 0, w.ctx.Err()
	}
	var n int
	done, own := make(chan error, 1), bytes.Clone(p) // the write may outlive this call
	go func() {
		var err error
		n, err = w.to.Write(own)
		done <- err
	}()
	select {
	case err := <-done:
		return n, err
	case <-w.ctx.Done():
	}
	select {
	case err := <-done:
		return n, err
	case <-time.After(stuckAfter):
		w.stuck = true
		return 0, w.ctx.Err()
	}
}
