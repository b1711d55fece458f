//go:build linux

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

func besideWget2() {
	const hosts, pagesEach, rounds = 1000, 20, 5
	fmt.Println("1,000 hosts with 200 rules x 20 pages of 20 KB with 100 links. Target: 75% of wget2's pages a second")
	wget2, err := exec.LookPath("wget2")
	if err != nil {
		row("skipped", "wget2 is not installed")
		return
	}
	page := "<!doctype html><html><head><meta charset=\"utf-8\"><title>A page</title></head><body>"
	for i := range 100 {
		page += fmt.Sprintf(`<p>%s<a href="/page/%d.html">Read on</a></p>`, strings.Repeat("Some words of an article. ", 6), i%pagesEach)
	}
	var pages atomic.Int64
	s := serve(testsite.Routes{"/robots.txt": ownRobots, "*": counted(&pages, testsite.HTML(page))}, hosts, false)
	defer s.close()
	first := func(i int) string { return s.home(i) + "page/0.html" }
	rate := func(cmd *exec.Cmd) float64 {
		cmd.Dir = scratch("")
		used := watch(cmd, 2*time.Minute, nil)
		read := pages.Swap(0)
		if read != hosts*pagesEach {
			check(fmt.Errorf("%s requested %d pages", cmd.Path, read))
		}
		row("", fmt.Sprintf("%s: %.1f s, %.1f s of CPU", filepath.Base(cmd.Path), used.took.Seconds(), used.cpu.Seconds()))
		return float64(read) / used.took.Seconds()
	}
	var theirs, ours, percent []float64
	for round := range rounds {
		// Neither saves the pages.
		theirs = append(theirs, rate(exec.Command(wget2, "--no-config", "--no-proxy", "-q", "-r", "--max-threads=32", "--delete-after", "-i", urlList(hosts, first))))
		ours = append(ours, rate(command(hosts, first, "--rate", "50")))
		percent = append(percent, 100*ours[round]/theirs[round])
	}
	row("wget2", fmt.Sprintf("%.0f pages a second", median(theirs)))
	judged("command", fmt.Sprintf("%.0f pages a second, %.0f%% of that (rounds: %.0f to %.0f%%)",
		median(ours), median(percent), slices.Min(percent), slices.Max(percent)), median(percent) >= 75)
}
