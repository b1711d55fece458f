package fetch

import (
	"context"
	"io"
	"net/http"
	"sync"

	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/fetch/traffic"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// meter counts one attempt's bytes, and pays for them in each bandwidth that applies.
type meter struct {
	crawl *Crawl
	host  string
	// mustNotWait is set for robots.txt and tdmrep.json. Pages wait for those, and their time is limited.
	mustNotWait bool

	mu    sync.Mutex // the attempt may end during a read
	flows []*traffic.Flow
	piece int
}

// awaitBandwidth holds a request back until there is room for its response.
func awaitBandwidth(h *hop, req *http.Request, next rest) (*http.Response, error) {
	ctx := req.Context()
	m := &meter{crawl: h.Crawl, host: urls.Host(req.URL), mustNotWait: isShared(retry.MarksOf(ctx).Kind)}
	if h.meter = m; !m.open(h.set) {
		return next.RoundTrip(req)
	}
	context.AfterFunc(ctx, m.close)
	if err := m.wait(ctx, func(f *traffic.Flow) error { return f.Admit(ctx) }); err != nil {
		attempt.Abandon(req)
		return nil, stopped{err}
	}
	return next.RoundTrip(req)
}

// open reports whether any bandwidth applies. The narrower ones come first.
func (m *meter) open(set *Settings) bool {
	bandwidths := []*traffic.Bandwidth{set.HostBandwidths[m.host], set.Bandwidth, nil, nil}
	if crawl := m.crawl.parent; crawl != nil {
		bandwidths[2], bandwidths[3] = crawl.Settings().HostBandwidths[m.host], crawl.Settings().Bandwidth
	}
	for _, bandwidth := range bandwidths {
		if bandwidth == nil {
			continue
		}
		flow := bandwidth.Flow(m.host)
		if m.flows = append(m.flows, flow); m.piece == 0 || flow.Piece() < m.piece {
			m.piece = flow.Piece()
		}
	}
	return m.piece > 0
}

func (m *meter) each(use func(*traffic.Flow) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, flow := range m.flows {
		if err := use(flow); err != nil {
			return err
		}
	}
	return nil
}

func (m *meter) wait(ctx context.Context, in func(*traffic.Flow) error) error {
	if m.mustNotWait {
		return nil
	}
	return attempt.OffTheClock(ctx, func() error { return m.each(in) })
}

func (m *meter) close() {
	_ = m.each(func(f *traffic.Flow) error {
		f.Close()
		return nil
	})
}

// count adds to the counts of a job and of its crawl.
func (m *meter) count(requests, bytes int) {
	for c := m.crawl; c != nil; c = c.parent {
		c.traffic.Add(m.host, requests, bytes)
		c.checkBytes()
	}
}

func (m *meter) owe(requests, bytes int) {
	m.count(requests, bytes)
	_ = m.each(func(f *traffic.Flow) error {
		f.Owe(bytes)
		return nil
	})
}

// countTraffic sees bodies as they were sent, before they are inflated.
func countTraffic(h *hop, req *http.Request, next rest) (*http.Response, error) {
	m := h.meter
	resp, err := next.RoundTrip(req)
	if err == nil || !retry.NotSent(err) && !retry.Hopeless(err) {
		m.owe(1, traffic.RequestSize(req))
	}
	if err != nil || resp == nil {
		return resp, err
	}
	if m.owe(0, traffic.HeaderSize(resp)); resp.Body != nil && resp.Body != http.NoBody {
		resp.Body = &meteredBody{ReadCloser: resp.Body, meter: m, ctx: req.Context()}
	}
	return resp, nil
}

type meteredBody struct {
	io.ReadCloser
	meter *meter
	ctx   context.Context
}

func (b *meteredBody) Read(p []byte) (int, error) {
	m := b.meter
	if m.piece == 0 || m.mustNotWait {
		n, err := b.ReadCloser.Read(p)
		m.owe(0, n)
		return n, err
	}
	n, err := b.ReadCloser.Read(p[:min(len(p), m.piece)])
	m.count(0, n)
	ctx := retry.WithMarks(b.ctx, retry.Marks{}) // Shutdown lets a body that has begun finish
	if ended := m.wait(ctx, func(f *traffic.Flow) error { return f.Pay(ctx, n) }); ended != nil {
		return n, ended
	}
	return n, err
}
