package extensions_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestTheQueuePutsTrapsLastAndAnOptionDropsThem(t *testing.T) {
	const articles = 50
	wiki := routes{"/edit": testsite.HTML("form", "X-Robots-Tag", "noindex"), "*": func(w http.ResponseWriter, r *http.Request) {
		var n int
		_, _ = fmt.Sscanf(r.URL.Path, "/a%d", &n)
		testsite.HTML(fmt.Sprintf(`%d<a href="/edit?page=a%[1]d">edit</a><a href="/a%d">next</a>`, n, (n+1)%articles))(w, r)
	}}
	for name, c := range map[string]struct {
		option         extensions.QueueOption
		edits, dropped int
	}{
		"under a cap": {extensions.WithQueueMaxPages(articles + 4), 4, 0},
		"skipped":     {extensions.WithQueueSkipTraps(), 6, articles - 6},
	} {
		simulateAs(t, name, wiki, func(r *rig) {
			r.polite()
			r.crawlWith(r.queue(c.option), "/a0")
			edits := len(r.pages().Where(func(a testsite.Arrival) bool { return a.Path[1] == 'e' }))
			if dropped := r.crawl.Stats().Dropped[extensions.ReasonTrap]; len(r.pages())-edits != articles || edits != c.edits || dropped != c.dropped {
				r.Errorf("%d requests, %d of them edit links, and %d dropped", len(r.pages()), edits, dropped)
			}
		})
	}
}
