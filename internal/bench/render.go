//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/internal/testsite/realsite"
	"github.com/collycrawl/collycrawl/limits"
)

type renderedRecord struct {
	URL, Outcome, Text, Error string
	Rendered                  bool
}

func browserArgs() []string {
	if os.Geteuid() == 0 {
		return []string{"--no-sandbox"}
	}
	return nil
}

// crawlRendering runs the command with --render auto, and gives each record to seen as it comes.
func crawlRendering(start string, seen func(r renderedRecord, pid int), args ...string) {
	for _, arg := range browserArgs() {
		args = append(args, "--browser-arg="+arg)
	}
	cmd := exec.Command(binary(), append(args, "--quiet", "--render", "auto", "--no-sitemaps", start)...)
	cmd.Stderr = os.Stderr
	records := json.NewDecoder(bufio.NewReader(must(cmd.StdoutPipe())))
	check(cmd.Start())
	for records.More() {
		var record renderedRecord
		check(records.Decode(&record))
		seen(record, cmd.Process.Pid)
	}
	check(cmd.Wait())
}

func renderedSites() {
	const pages = 100
	fmt.Println("100 pages of each, found by their links and saved as Markdown, at the default pace.")
	fmt.Println("Target: all read with 99% of their words; no request early or refused by robots.txt, and 1.1 for each URL")
	for _, a := range []*app{docsifyApp(pages), vueApp(pages)} {
		s := serve(a.routes, 1, true)
		read, worst, records := 0, 1.0, 0
		crawlRendering(s.home(0), func(r renderedRecord, _ int) {
			records++
			if path := strings.TrimPrefix(r.URL, "http://"+s.addresses[0]); a.pages[path] != nil && r.Outcome == "read" && r.Rendered {
				read, worst = read+1, min(worst, a.share(path, r.Text))
			} else if path != "/" {
				row(path, r.Outcome+" "+r.Error)
			}
		}, "--format", "markdown")
		s.close()
		judged(a.name+", pages", fmt.Sprintf("%d read of %d records, the worst with %.1f%% of its words", read, records, 100*worst), read == pages && worst >= 0.99)
		all := s.Arrivals()
		early, refused := all.Early(interval(limits.DefaultRate)), count(all, func(one testsite.Arrival) bool { return strings.HasPrefix(one.Path, "/private/") })
		each := float64(len(all)) / float64(len(slices.Compact(slices.Sorted(slices.Values(all.Paths())))))
		judged(a.name+", requests", fmt.Sprintf("%d, %.2f for each URL, %d early, %d refused", len(all), each, early, refused), each <= 1.1 && early+refused == 0)
	}
}

func renderAuto() {
	fmt.Println("Python's manual with --render auto at the default pace. Target: only the search page is rendered; 97% of the pace")
	files := http.FileServer(http.Dir(realsite.Manual))
	s := serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if folder, isIndex := strings.CutSuffix(r.URL.Path, "/index.html"); isIndex { // or FileServer would redirect
			r.URL.Path = folder + "/"
		}
		files.ServeHTTP(w, r)
	}), 1, true)
	defer s.close()
	read, rendered := 0, []string(nil)
	crawlRendering(s.home(0), func(r renderedRecord, _ int) {
		if r.Outcome == "read" {
			read++
		}
		if r.Rendered {
			rendered = append(rendered, strings.TrimPrefix(r.URL, s.home(0)))
		}
	})
	used := s.Arrivals().PaceUsed(interval(limits.DefaultRate))
	judged("auto", fmt.Sprintf("%d pages read, rendered %q, %.1f%% of the pace", read, rendered, 100*used),
		read > 500 && len(slices.DeleteFunc(rendered, func(page string) bool { return page == "search.html" })) == 0 && used >= 0.97)
}

func renderMemory() {
	const pages = 1000
	fmt.Println("1,000 Vue pages at rate 50, two at a time; the memory of all processes, with shared pages counted once (PSS).")
	fmt.Println("Target: the last fifth of the crawl needs at most 10% more than the second")
	a := vueApp(pages)
	s := serve(a.routes, 1, false)
	defer s.close()
	var fifths [5][]float64
	read := 0
	crawlRendering(s.home(0), func(r renderedRecord, pid int) {
		if r.Outcome == "read" && r.Rendered && r.URL != s.home(0) {
			if read%10 == 0 {
				fifths[5*read/pages] = append(fifths[5*read/pages], memoryOfTree(pid))
			}
			read++
		}
	}, "--rate", "50", "--parallel", "2")
	var medians [5]float64
	for i, samples := range fifths {
		if slices.Sort(samples); len(samples) > 0 {
			medians[i] = samples[len(samples)/2]
		}
	}
	judged("memory", fmt.Sprintf("%d read; medians of %.0f MiB", read, medians), read == pages && medians[4] <= 1.1*medians[1])
}

var proportionalSet = regexp.MustCompile(`(?m)^Pss:\s+(\d+) kB`)

// memoryOfTree returns the MiB of a process and all its descendants.
func memoryOfTree(pid int) (mib float64) {
	rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	if match := proportionalSet.FindSubmatch(rollup); match != nil {
		mib = must(strconv.ParseFloat(string(match[1]), 64)) / 1024
	}
	for _, list := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))) {
		children, _ := os.ReadFile(list) // the thread may have ended
		for child := range strings.FieldsSeq(string(children)) {
			mib += memoryOfTree(must(strconv.Atoi(child)))
		}
	}
	return mib
}
