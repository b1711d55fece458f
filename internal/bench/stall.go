//go:build linux

package main

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

func stalledBodies() {
	const healthyPages = 2 * 50
	fmt.Println("Four hosts stall after 5 MiB, two send 50 pages of 384 KB; --timeout 3s. Target: those read at the first try, 250 MB resident")
	start := realisticPage(5 << 20)
	stalling := serve(testsite.Routes{"*": func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = w.Write(start)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}}, 4, false)
	defer stalling.close()
	// A host is its address without the port, so the healthy ones need addresses of their own.
	healthy := serve(testsite.Routes{"*": testsite.HTML(strings.Repeat("<p>Some words of an article.</p>", 12_000))}, 6, true)
	defer healthy.close()
	healthy.addresses = healthy.addresses[4:]

	pages := append(stalling.pages(1), healthy.pages(healthyPages/2)...)
	used, records := watchRecords(command(len(pages), func(i int) string { return pages[i] }, "--timeout", "3s", "--max-depth", "0"), 2*time.Minute)
	read := count(records, func(r testsite.Record) bool { return r.Outcome == "read" })
	requests := healthy.Arrivals().Pages()
	judged("command", fmt.Sprintf("%d of %d read with %d requests in %.1f s, %.0f MB", read, healthyPages, len(requests), requests.Span().Seconds(), used.resident),
		read == healthyPages && len(requests) == healthyPages && used.resident <= 250)
}
