package sitemap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// ErrMissing reports a sitemap that is not there: one that answers 404 or 410,
// or a guessed /sitemap.xml that answers any 4xx or with something else, such
// as an HTML page.
var ErrMissing = errors.New("no such sitemap")

// A Doer sends requests, as an [http.Client] does. It may wait as long as it
// likes before it sends one. Reading the body must end when the request's
// context does.
type Doer interface {
	Do(*http.Request) (*http.Response, error)
}

// A Walk is a cursor over one site's sitemaps. It fetches one file a step,
// breadth first, and each file once. It is not safe for concurrent use.
type Walk struct {
	// Lastmod, if set, is given the text of a page's lastmod, after Step has given the page.
	Lastmod func(page *url.URL, lastmod string)
	// HashRoutes keeps a page's fragment if it is a route, such as "#/guide". It is for a caller that runs scripts.
	HashRoutes bool

	site    *url.URL
	queue   []file
	last    *file           // what Again puts back
	known   map[string]bool // queued or fetched
	files   int
	found   bool
	tooDeep bool
	tooMany bool
	warning error // held until a step can report it
}

type file struct {
	url     *url.URL
	depth   int // how many indexes stand above it
	guessed bool
}

// NewWalk starts a walk over the sitemaps that the Sitemap lines of site's
// robots.txt name. They may be relative, or on any host. With none, the walk
// tries /sitemap.xml.
func NewWalk(site *url.URL, named []string) *Walk {
	w := &Walk{site: &url.URL{Scheme: site.Scheme, Host: site.Host, Path: "/"}, known: map[string]bool{}}
	links := newResolver(w.site, w.site)
	var bad errorCount
	for _, text := range named {
		if text = trim(text); text == "" {
			continue
		}
		if u, err := links.resolve(text); err != nil {
			bad.add(err)
		} else {
			w.enqueue(file{url: u})
		}
	}
	w.warning = joinErrors(w.warning, bad.summary("bad Sitemap lines of robots.txt"))
	if len(w.queue) == 0 {
		w.enqueue(file{url: w.site.JoinPath("sitemap.xml"), guessed: true})
	}
	return w
}

// Next returns the file that Step would fetch, or nil when the walk is finished.
func (w *Walk) Next() *url.URL {
	if len(w.queue) == 0 {
		return nil
	}
	u := *w.queue[0].url
	return &u
}

// Left returns the files that are known and not yet fetched. Given to [NewWalk], they continue the walk.
func (w *Walk) Left() (files []string) {
	for _, f := range w.queue {
		files = append(files, f.url.String())
	}
	return files
}

// Step fetches the next file, streams its pages to page and queues the sitemaps
// that it names. The pages are absolute http or https URLs, on any host, without
// fragment or user info; one that is listed twice is given twice. The body is
// open while page runs, and closed before Step returns.
//
// An error names the file and concerns that file alone: the walk moves on.
// On a finished walk, Step does nothing.
func (w *Walk) Step(ctx context.Context, client Doer, page func(*url.URL)) error {
	w.last = nil
	if len(w.queue) == 0 {
		return nil
	}
	f := w.queue[0]
	w.queue, w.last = w.queue[1:], &f
	if err := w.fetch(ctx, client, f, page); err != nil {
		return fmt.Errorf("sitemap %s: %w", safetext.URL(f.url), err)
	}
	return nil
}

// Again puts the file of the last Step back in front, for when it failed for a
// passing reason.
func (w *Walk) Again() {
	if w.last != nil {
		w.queue, w.last = slices.Insert(w.queue, 0, *w.last), nil
	}
}

// Found reports whether any sitemap was read, even in part or without entries.
func (w *Walk) Found() bool { return w.found }

func (w *Walk) enqueue(f file) {
	switch key := f.url.String(); {
	case w.known[key]:
	case f.depth > MaxDepth:
		w.warnOnce(&w.tooDeep, fmt.Errorf("indexes are nested more than %d deep: the deeper sitemaps are not read", MaxDepth))
	case w.files == MaxFiles:
		w.warnOnce(&w.tooMany, fmt.Errorf("the site has more than %d sitemaps: the rest are not read", MaxFiles))
	default:
		w.known[key] = true
		w.files++
		w.queue = append(w.queue, f)
	}
}

func (w *Walk) warnOnce(warned *bool, err error) {
	if !*warned {
		*warned, w.warning = true, joinErrors(w.warning, err)
	}
}

// markFetched notes where a redirect led, so that it is not fetched again.
func (w *Walk) markFetched(u *url.URL) {
	w.known[u.String()] = true
	w.queue = slices.DeleteFunc(w.queue, func(f file) bool { return *f.url == *u })
}

func (w *Walk) fetch(ctx context.Context, client Doer, f file, page func(*url.URL)) error {
	// A slow body cancels only the request, so that what has arrived is still read.
	reqCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	body := &watchedBody{ctx: reqCtx, cancel: cancel}
	req, err := http.NewRequestWithContext(attempt.WithPause(reqCtx, body.pause), http.MethodGet, f.url.String(), nil)
	if err != nil {
		return err
	}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if err = statusError(resp.StatusCode, f.guessed); err == nil {
		if resp.Request != nil {
			if final, err := urls.Resolve("", resp.Request.URL.String()); err == nil {
				final.User, f.url = nil, final
				w.markFetched(final)
			}
		}
		body.body = resp.Body
		err = w.readFile(ctx, f, body, page)
	}
	err, w.warning = joinErrors(err, w.warning), nil
	return err
}

func statusError(status int, guessed bool) error {
	switch {
	case status/100 == 2:
		return nil
	case status == http.StatusNotFound, status == http.StatusGone, guessed && status/100 == 4:
		return fmt.Errorf("%w: status %d", ErrMissing, status)
	}
	return fmt.Errorf("status %d", status)
}

var (
	errTrickle = fmt.Errorf("the body is too slow: less than %d KiB in %v", minProgress>>10, stallTime)
	errEndless = fmt.Errorf("the body did not end within %v", maxBodyTime)
)

// watchedBody cancels a request whose body trickles or never ends. Only the
// time spent waiting for the site counts, not the caller's own.
type watchedBody struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	body   io.Reader

	waited     time.Duration
	progressAt time.Duration // what waited was when minProgress bytes had last come
	progress   int           // bytes since then
	stop       func()        // stops the clock, and is nil unless that runs
}

func (b *watchedBody) Read(p []byte) (int, error) {
	if err := context.Cause(b.ctx); err != nil {
		return 0, err
	}
	b.startClock()
	n, err := b.body.Read(p)
	b.pause()
	if b.progress += n; b.progress >= minProgress {
		b.progress, b.progressAt = 0, b.waited
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = cmp.Or(context.Cause(b.ctx), err)
	}
	return n, err
}

func (b *watchedBody) startClock() {
	deadline, cause := b.progressAt+stallTime, errTrickle
	if maxBodyTime < deadline {
		deadline, cause = maxBodyTime, errEndless
	}
	start, timer := time.Now(), time.AfterFunc(deadline-b.waited, func() { b.cancel(cause) })
	b.stop = func() {
		timer.Stop()
		b.waited += time.Since(start)
	}
}

// pause is also called within a Read, while a limit on the bandwidth holds that up.
func (b *watchedBody) pause() (resume func()) {
	if b.stop == nil {
		return func() {}
	}
	b.stop()
	b.stop = nil
	return b.startClock
}

// URLs yields each page in site's sitemaps once. The arguments are those of
// [NewWalk] and [Walk.Step].
//
// A pair holds a URL or an error. After an error the loop may go on to the other
// files; a site without sitemaps yields one that is [ErrMissing]. The sequence
// ends early if ctx does.
//
// A file's pages are yielded after its body is closed, so the loop may request
// the same host through a client that allows one request at a time.
func URLs(ctx context.Context, client Doer, site *url.URL, named []string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		// Hashes, because millions of whole URLs would not fit in memory.
		seed, seen, full := maphash.MakeSeed(), map[uint64]struct{}{}, false
		for walk := NewWalk(site, named); walk.Next() != nil && !full; {
			var pages []string
			err := walk.Step(ctx, client, func(u *url.URL) {
				page := u.String()
				key := maphash.String(seed, page)
				if _, isRepeat := seen[key]; isRepeat {
					return
				}
				if full = len(seen) == MaxURLs; !full {
					seen[key] = struct{}{}
					pages = append(pages, page)
				}
			})
			for _, page := range pages {
				if ctx.Err() != nil {
					yield("", context.Cause(ctx))
					return
				}
				if !yield(page, nil) {
					return
				}
			}
			if full {
				err = joinErrors(err, fmt.Errorf("the sitemaps of %s list more than %d pages: the rest are not read", safetext.URL(site), MaxURLs))
			}
			if err != nil && (!yield("", err) || ctx.Err() != nil) {
				return
			}
		}
	}
}
