package robots

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/internal/inflate"
)

const (
	bodyTimeout = 30 * time.Second
	// maxCompressed stops a compressed stream that goes on without giving any text.
	maxCompressed = 2 * MaxSize

	// An unwanted body is read this far, to keep the connection for the pages.
	maxDrained   = 64 << 10
	drainTimeout = time.Second
)

// readBody returns the file, and one byte more than MaxSize if it is too long.
func readBody(resp *http.Response, cancel context.CancelCauseFunc) ([]byte, error) {
	defer cancelAfter(bodyTimeout, cancel, "the body did not end")()
	data, err := readText(resp)
	if err != nil {
		return nil, fmt.Errorf("reading the body: %w", err)
	}
	return data, nil
}

func readText(resp *http.Response) ([]byte, error) {
	body := bufio.NewReaderSize(io.LimitReader(resp.Body, maxCompressed), 512)
	start, err := body.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	text, err := inflate.NewReader(body, contentEncoding(resp.Header, start))
	if err != nil {
		return nil, err
	}
	defer text.Close()
	return io.ReadAll(io.LimitReader(text, MaxSize+1))
}

// contentEncoding finds compression that nobody asked for: read as text, such a
// body would hold no rules and allow everything. gzip is told by content, since
// servers label it wrongly both ways.
func contentEncoding(header http.Header, start []byte) string {
	if string(start) == "\x1F\x8B" {
		return "gzip"
	}
	switch coding := strings.ToLower(header.Get("Content-Encoding")); coding {
	case "br", "zstd", "deflate":
		return coding
	}
	return ""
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
