package robots

import (
	"bufio"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	bodyTimeout = 30 * time.Second
	// maxCompressed stops a gzip stream that goes on without giving any text.
	maxCompressed = 2 * MaxSize

	// An unwanted body is read this far, to keep the connection for the pages.
	maxDrained   = 64 << 10
	drainTimeout = time.Second
)

// readBody returns the file, and one byte more than MaxSize if it is too long.
func readBody(resp *http.Response, cancel context.CancelCauseFunc) ([]byte, error) {
	defer cancelAfter(bodyTimeout, cancel, "the body did not end")()
	switch coding := strings.ToLower(resp.Header.Get("Content-Encoding")); coding {
	case "br", "zstd", "deflate", "compress":
		// Read as text it would hold no rules, and so allow everything.
		return nil, finalError{fmt.Errorf("the body has Content-Encoding %s, which was not asked for", coding)}
	}
	buffered := bufio.NewReaderSize(io.LimitReader(resp.Body, maxCompressed), 512)
	start, err := buffered.Peek(2)
	if err != nil && err != io.EOF {
		return nil, fmt.Errorf("reading the body: %w", err)
	}
	var text io.Reader = buffered
	if string(start) == "\x1F\x8B" {
		if text, err = gzip.NewReader(buffered); err != nil {
			return nil, fmt.Errorf("reading the gzip body: %w", err)
		}
	}
	data, err := io.ReadAll(io.LimitReader(text, MaxSize+1))
	if err != nil {
		return nil, fmt.Errorf("reading the body: %w", err)
	}
	return data, nil
}

func drain(body io.Reader, cancel context.CancelCauseFunc) {
	defer cancelAfter(drainTimeout, cancel, "the body did not end")()
	_, _ = io.CopyN(io.Discard, body, maxDrained)
}

// cancelAfter gives up on an exchange after limit, unless stop is called first.
func cancelAfter(limit time.Duration, cancel context.CancelCauseFunc, what string) (stop func() bool) {
	return time.AfterFunc(limit, func() {
		cancel(finalError{fmt.Errorf("%s within %v", what, limit)})
	}).Stop
}

// closeWhenDone closes body when ctx ends, for bodies that do not watch their
// request's context, or else when the function that it returns is called.
func closeWhenDone(ctx context.Context, body io.Closer) func() {
	closeBody := sync.OnceFunc(func() { _ = body.Close() })
	stop := context.AfterFunc(ctx, closeBody)
	return func() {
		stop()
		closeBody()
	}
}

// causeOf prefers the reason why ctx ended to the error that followed from it.
func causeOf(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
