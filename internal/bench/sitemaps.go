//go:build linux

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

func tenMillionURLs() {
	const hosts, files, entries = 4, 50, 50_000
	fmt.Println("10,000,000 URLs in four hosts' sitemaps, with --state. Target: queued within 280 s, in 250 MB of anonymous memory")
	routes := testsite.Routes{"/sitemap.xml": func(w http.ResponseWriter, r *http.Request) {
		names := testsite.Numbered("http://"+r.Host+"/sitemap-part.xml?", files)
		fmt.Fprint(w, "<sitemapindex><sitemap><loc>", strings.Join(names, "</loc></sitemap><sitemap><loc>"), "</loc></sitemap></sitemapindex>")
	}, "/sitemap-part.xml": func(w http.ResponseWriter, r *http.Request) {
		file, first := bufio.NewWriterSize(w, 64<<10), must(strconv.Atoi(r.URL.RawQuery))*entries
		fmt.Fprint(file, "<urlset>")
		for i := range entries {
			fmt.Fprint(file, "<url><loc>", articleURL(r.Host, first+i), "</loc></url>\n")
		}
		fmt.Fprint(file, "</urlset>")
		_ = file.Flush()
	}}
	s := serve(routes, hosts, true)
	defer s.close()
	state := scratch("large-state")
	defer os.RemoveAll(state)
	var log bytes.Buffer
	cmd := command(hosts, s.home, "--state", state, "--max-pages", "0", "--quiet=false", "--progress")
	cmd.Stderr = &log
	// A host's first page is requested when all its sitemaps are read and stored.
	used := watch(cmd, 10*time.Minute, func() bool { return len(s.Arrivals().Path("/")) == hosts })
	queued := listedIn(log.Bytes())
	judged("command", fmt.Sprintf("%d URLs in %.0f s (%.0f s of CPU), %.0f MB anonymous, %.0f MB with the mapped state",
		queued, used.took.Seconds(), used.cpu.Seconds(), used.anonymous, used.resident),
		queued == hosts*files*entries && used.took <= 280*time.Second && used.anonymous <= 250)
}

// listedIn adds up the sitemap entries that the command's log says it has queued.
func listedIn(log []byte) (total int) {
	for line := range bytes.Lines(log) {
		var event struct {
			Event string
			Total int
		}
		if json.Unmarshal(line, &event) == nil && event.Event == "sitemap" {
			total += event.Total
		}
	}
	return total
}
