package collyhook

import (
	"errors"
	"iter"
	"maps"
	"net/http"
	"slices"

	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
)

// OnResponseHeaders is there to stop a download, but the steps read a whole page for its meta
// tags before they return. So they run as a coroutine. If a page turns out to be long they
// pause, Colly gets its headers, and they go on when Colly reads the body. An opt-out is then
// the body's error, which keeps the page from OnResponse and CacheDir all the same.

var errNotWanted = errors.New("the rest of the page is not wanted")

// pausedPage is the body of a page whose steps have paused.
type pausedPage struct {
	resume func() (struct{}, bool)
	stop   func()
	// early is what Colly has, and header is its header before any callback could change that.
	early  *http.Response
	header http.Header

	// What the steps returned, once they have.
	resp *http.Response
	err  error
}

// sendPausing is send for a collector that may abort at the headers. send runs the steps with the given LongRead.
func sendPausing(found func(fetch.Findings), send func(longRead func(*http.Response, fetch.Findings) error) (*http.Response, error)) (*http.Response, error) {
	p := &pausedPage{}
	p.resume, p.stop = iter.Pull(func(pause func(struct{}) bool) {
		returned := false
		p.resp, p.err = send(func(start *http.Response, soFar fetch.Findings) error {
			if returned || p.early != nil { // Colly itself is reading, or has already chosen to
				return nil
			}
			mendGzip(start) // Colly decides whether to inflate before it reads
			p.early, p.header = start, start.Header.Clone()
			start.Header, start.Body = start.Header.Clone(), p
			if found(soFar); !pause(struct{}{}) {
				return errNotWanted
			}
			return nil
		})
		returned = true
	})
	if _, paused := p.resume(); paused {
		return p.early, nil
	}
	return p.resp, p.err
}

// finish lets the steps run to their end.
func (p *pausedPage) finish() {
	if _, _ = p.resume(); p.err != nil || p.header == nil {
		return
	}
	if p.resp.StatusCode != p.early.StatusCode { // the steps have started over
		p.err = retry.ErrBodyChanged
	}
	for name, values := range p.resp.Header {
		if !slices.Equal(values, p.header[name]) {
			p.early.Header[name] = values
		}
	}
	maps.DeleteFunc(p.early.Header, func(name string, _ []string) bool { return p.header[name] != nil && p.resp.Header[name] == nil })
	p.header = nil
}

func (p *pausedPage) Read(buf []byte) (int, error) {
	if p.finish(); p.err != nil {
		return 0, p.err
	}
	return p.resp.Body.Read(buf)
}

func (p *pausedPage) Close() error {
	if p.stop(); p.resp == nil {
		return nil
	}
	return p.resp.Body.Close()
}
