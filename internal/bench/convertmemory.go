//go:build linux

package main

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

// largePagesConverted ends each run once every page has come and some are converted. From then on ever fewer wait.
func largePagesConverted() {
	const pageSize, converted, target = 8_000_000, 20, 700
	fmt.Printf("One page of 8 MB on each host, as Markdown. Target: at most %d MB resident, at 200 hosts and at 400\n", target)
	page := "<main>" + strings.Repeat(sectionOfPage, pageSize/len(sectionOfPage)) + "</main>"
	for _, hosts := range []int{200, 400} {
		var sent atomic.Int64
		s := serve(testsite.Routes{"*": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/html")
			if _, err := io.WriteString(w, page); err == nil {
				sent.Add(1)
			}
		}}, hosts, false)
		out := scratch(fmt.Sprint("large-", hosts))
		saved := func() int { return len(must(filepath.Glob(filepath.Join(out, "*", "*.md")))) }
		used := watch(command(hosts, s.home, "--max-depth", "0", "--format", "markdown", "--out", out), 20*time.Minute,
			func() bool { return sent.Load() >= int64(hosts) && saved() >= converted })
		s.close()
		judged(fmt.Sprint(hosts, " hosts"), fmt.Sprintf("%.0f MB, %d pages sent and %d converted in %.0f s", used.resident, sent.Load(), saved(), used.took.Seconds()),
			used.finished && saved() >= converted && used.resident <= target)
	}
}
