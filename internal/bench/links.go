//go:build linux

package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

func manyLinks() {
	const linksEach, named = 2000, 1500
	fmt.Println("2,000 new links on every page; 1,500 named URLs, --max-pages 1000. Target: 100 MB resident, a record for each named URL")
	var served atomic.Int64
	s := serve(testsite.Routes{"*": func(w http.ResponseWriter, r *http.Request) {
		links, first := make([]string, linksEach), int(served.Add(1))*linksEach
		for i := range links {
			links[i] = articleURL(r.Host, first+i)
		}
		testsite.Page(links...)(w, r)
	}}, 1, false)
	defer s.close()
	pages := testsite.Numbered(s.home(0)+"named/", named)
	used, records := watchRecords(command(named, func(i int) string { return pages[i] }, "--max-pages", "1000", "--rate", "50"), 5*time.Minute)
	recorded := count(records, func(r testsite.Record) bool { return strings.Contains(r.URL, "/named/") })
	judged("command", fmt.Sprintf("%d pages, %.0f MB, %d records of named URLs", served.Load(), used.resident, recorded),
		used.finished && served.Load() == 1000 && used.resident <= 100 && recorded == named)
}
