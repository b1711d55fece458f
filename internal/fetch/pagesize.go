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
	gzipMagic = "\x1f\x8b"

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

// limitPage makes resp's body fail rather than pass the page size limit. It also
// takes over inflating, because Colly applies its own limit before it inflates.
func (c Chain) limitPage(req *http.Request, resp *http.Response) {
	body := &limitedPage{ctx: req.Context(), raw: resp.Body, limit: c.set.MaxPageSize, memory: &c.memory}
	c.memory.pages.Add(1)
	if req.Method != http.MethodHead {
		body.declared = resp.ContentLength
	}
	if !resp.Uncompressed {
		body.encoding = strings.Join(resp.Header.Values("Content-Encoding"), ",")
		body.mayBeGzip = strings.HasSuffix(strings.ToLower(req.URL.Path), ".xml.gz")
		resp.Header.Del("Content-Encoding")
	}
	resp.Body, resp.Uncompressed = body, true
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
	if magic, _ := sent.Peek(2); p.encoding == "" && string(magic) == gzipMagic {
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
	if p.overdrawn {
		<-p.memory.overdraft
	}
	if p.content != nil {
		_ = p.content.Close()
	}
	p.read, p.closed, p.content = 0, true, http.NoBody
	return p.raw.Close()
}
