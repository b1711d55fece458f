package sitemap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/collycrawl/collycrawl/internal/text/href"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// readFile sorts the entries of f into pages, sitemaps to queue, and warnings.
func (w *Walk) readFile(ctx context.Context, f file, body io.Reader, page func(*url.URL)) error {
	links := newResolver(f.url, w.site)
	var bad, foreign errorCount
	var stop error
	spent := 0
	var latest *url.URL
	reader := &fileReader{}
	reader.dated = func(lastmod string) {
		if latest != nil && w.Lastmod != nil {
			w.Lastmod(latest, lastmod)
		}
	}
	reader.yield = func(e Entry) bool {
		latest = nil
		spent += links.base.Cost(e.URL)
		if stop = context.Cause(ctx); spent > MaxSize {
			stop = fmt.Errorf("its URLs, written in full, come to more than %d MiB", MaxSize>>20)
		}
		if stop != nil {
			return false
		}
		switch u, err := links.resolve(e.URL); {
		case err != nil:
			bad.add(fmt.Errorf("entry %d: %w", reader.count, err))
		case !e.Sitemap:
			latest = u
			page(u)
		case links.isOwnHost(u.Hostname()):
			w.enqueue(file{url: u, depth: f.depth + 1})
		default:
			foreign.add(errors.New(safetext.URL(u)))
		}
		return true
	}
	err := reader.read(body)
	w.found = w.found || reader.isSitemap
	if f.guessed && errors.Is(err, errNotSitemap) {
		return fmt.Errorf("%w: %w", ErrMissing, err)
	}
	return joinErrors(err, stop, bad.summary("bad entries"), foreign.summary("sitemaps on other hosts"))
}

// A resolver makes the references in one file absolute.
type resolver struct {
	base   href.Base
	scheme string
	hosts  [2]string
}

func newResolver(file, site *url.URL) resolver {
	return resolver{href.NewBase(file), file.Scheme, [2]string{withoutWWW(file.Hostname()), withoutWWW(site.Hostname())}}
}

func withoutWWW(host string) string { return strings.TrimPrefix(urls.HostName(host), "www.") }

func (r resolver) isOwnHost(host string) bool {
	host = withoutWWW(host)
	return host == r.hosts[0] || host == r.hosts[1]
}

func (r resolver) resolve(ref string) (*url.URL, error) {
	if !href.IsAbsolute(ref) {
		first, _, _ := strings.Cut(ref, "/")
		host, _, _ := strings.Cut(first, ":")
		switch {
		case host != "" && (r.isOwnHost(host) || strings.HasPrefix(host, "www.")):
			ref = r.scheme + "://" + ref // only the scheme was left out
		case strings.ContainsAny(first, " \t\r\n"):
			return nil, errors.New("not a URL")
		}
	}
	u, err := r.base.Resolve(ref)
	if err != nil {
		return nil, err
	}
	u.User = nil
	return u, nil
}

// An errorCount folds many faults of one kind into one warning.
type errorCount struct {
	count int
	first error
}

func (t *errorCount) add(err error) {
	t.count, t.first = t.count+1, cmp.Or(t.first, err)
}

func (t *errorCount) summary(what string) error {
	if t.count == 0 {
		return nil
	}
	return fmt.Errorf("%s passed over: %d (first: %w)", what, t.count, t.first)
}

// joinErrors is errors.Join on one line.
func joinErrors(errs ...error) error {
	var all error
	for _, err := range errs {
		if all == nil {
			all = err
		} else if err != nil {
			all = fmt.Errorf("%w; %w", all, err)
		}
	}
	return all
}
