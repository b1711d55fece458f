package fetch

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/collycrawl/collycrawl/internal/text/inflate"
)

const (
	smallPage    = 128 << 10
	pagesInBytes = 12 << 20
)

// pageMemory keeps many large downloads from filling memory together. Past
// pagesInBytes, those that have more than their share of it go on one at a time.
type pageMemory struct {
	pages, used atomic.Int64
	overdraft   chan struct{}
}

func (m *pageMemory) isFullFor(size int64) bool {
	return m.used.Load() > pagesInBytes && size > max(smallPage, pagesInBytes/max(m.pages.Load(), 1))
}

// limitSize makes a body fail rather than pass the page size limit. It also takes
// over inflating, because Colly applies its own limit before it inflates.
func limitSize(h *hop, req *http.Request, next rest) (*http.Response, error) {
	resp, err := next.RoundTrip(req)
	if err != nil || h.set.MaxPageSize == 0 {
		return resp, err
	}
	h.body = &limitedPage{ctx: req.Context(), raw: resp.Body, limit: h.set.MaxPageSize, memory: &h.memory}
	h.memory.pages.Add(1)
	if req.Method != http.MethodHead {
		h.body.declared = resp.ContentLength
	}
	if !resp.Uncompressed {
		h.body.encoding = strings.Join(resp.Header.Values("Content-Encoding"), ",")
		h.body.mayBeGzip = strings.HasSuffix(strings.ToLower(req.URL.Path), ".xml.gz")
		resp.Header.Del("Content-Encoding")
	}
	resp.Body, resp.Uncompressed = h.body, true
	return resp, nil
}

// freeMemory lets another large download go on while this one waits to be asked for again.
func (h *hop) freeMemory() {
	if h.body != nil {
		h.body.repay()
	}
}

func (p *limitedPage) repay() {
	if p.overdrawn {
		p.overdrawn = false
		<-p.memory.overdraft
	}
}

type limitedPage struct {
	ctx       context.Context
	raw       io.ReadCloser
	encoding  string
	mayBeGzip bool
	declared  int64
	limit     int64
	memory    *pageMemory

	// content is opened by the first Read, so that the caller can still stop at the headers.
	content           io.ReadCloser
	read              int64
	overdrawn, closed bool
}

func (p *limitedPage) open() (io.ReadCloser, error) {
	if p.encoding == "" && !p.mayBeGzip {
		return io.NopCloser(p.raw), nil
	}
	// An endless stream can inflate to nothing, so the input has a limit too.
	sent := bufio.NewReader(&boundedInput{page: p})
	if magic, _ := sent.Peek(2); p.encoding == "" && inflate.IsGzip(magic) {
		p.encoding = "gzip"
	}
	content, err := inflate.Body(sent, p.encoding)
	if err != nil {
		return nil, err
	}
	return io.NopCloser(content), nil
}

func (p *limitedPage) Read(buf []byte) (n int, err error) {
	if max(p.declared, p.read) > p.limit {
		return 0, p.tooLarge()
	}
	if p.content == nil {
		if p.content, err = p.open(); err != nil {
			return 0, err
		}
	}
	if !p.overdrawn && p.memory.isFullFor(p.read) {
		select {
		case p.memory.overdraft <- struct{}{}:
			p.overdrawn = true
		case <-p.ctx.Done():
			return 0, p.ctx.Err()
		}
	}
	n, err = p.content.Read(buf)
	p.memory.used.Add(int64(n))
	p.read += int64(n)
	if over := p.read - p.limit; over > 0 {
		return n - int(over), p.tooLarge() // the start can tell the caller that it is a sitemap
	}
	return n, err
}

// boundedInput is a page's bytes as they were sent.
type boundedInput struct {
	page *limitedPage
	read int64
}

func (b *boundedInput) Read(buf []byte) (int, error) {
	n, err := b.page.raw.Read(buf)
	b.read += int64(n)
	if b.read > b.page.limit {
		return 0, b.page.tooLarge()
	}
	return n, err
}

func (p *limitedPage) tooLarge() error { return fmt.Errorf("%w of %d bytes", ErrPageTooLarge, p.limit) }

func (p *limitedPage) Close() error {
	if p.closed {
		return nil
	}
	p.memory.pages.Add(-1)
	p.memory.used.Add(-p.read)
	p.repay()
	if p.content != nil {
		_ = p.content.Close()
	}
	p.read, p.closed, p.content = 0, true, http.NoBody
	return p.raw.Close()
}
