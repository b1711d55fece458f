package sitemap

import (
	"context"
	"fmt"
	"hash/maphash"
	"iter"
	"net/url"

	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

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
