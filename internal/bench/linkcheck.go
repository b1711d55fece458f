//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

// checkLinks runs the link checker, and returns the result and reason of each target that is not ok.
func checkLinks(args ...string) (usage, map[string]string) {
	var out bytes.Buffer
	cmd := exec.Command(binary(), append([]string{"links", "--json", "--quiet"}, args...)...)
	cmd.Stdout = &out
	used, faults := watch(cmd, 10*time.Minute, nil), map[string]string{}
	for line := range bytes.Lines(out.Bytes()) {
		var link struct{ URL, Result, Reason string }
		if check(json.Unmarshal(line, &link)); link.Result != "ok" {
			faults[link.URL] = link.Result + " " + link.Reason
		}
	}
	return used, faults
}

// lychee returns the URLs that lychee calls errors, or nil if it is not installed.
func lychee(args ...string) (usage, map[string]bool) {
	path, err := exec.LookPath("lychee")
	if err != nil {
		row("skipped", "lychee is not installed")
		return usage{}, nil
	}
	var out bytes.Buffer
	cmd := exec.Command(path, append([]string{"--no-progress", "--include-fragments", "--format", "json"}, args...)...)
	cmd.Stdout = &out
	used, failed := watch(cmd, 10*time.Minute, nil), map[string]bool{}
	var report struct {
		Errors map[string][]struct{ URL string } `json:"error_map"`
	}
	check(json.Unmarshal(out.Bytes(), &report))
	for _, links := range report.Errors {
		for _, link := range links {
			failed[link.URL] = true
		}
	}
	return used, failed
}

func plantedFaults() {
	fmt.Println("A site with every kind of fault and non-fault. Target: all found, no false alarm")
	var routes [2]atomic.Pointer[testsite.Routes]
	site := func(i int) *site {
		return serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { routes[i].Load().ServeHTTP(w, r) }), i+1, false)
	}
	own, other, untrusted := site(0), site(1), httptest.NewUnstartedServer(testsite.Routes{})
	defer own.close()
	defer other.close()
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	closed := "http://" + must(testsite.FreeAddress()) + "/"
	plant := func() map[string]string {
		ownSite, otherSite, want := testsite.Faults("http://"+own.addresses[0], "http://"+other.addresses[1], closed, untrusted.URL+"/")
		routes[0].Store(&ownSite)
		routes[1].Store(&otherSite)
		want[closed], want[untrusted.URL+"/"] = "broken connection-refused", "broken bad-certificate"
		return want
	}
	want := plant()
	isBroken := func(verdict string) bool { return strings.HasPrefix(verdict, "broken") }
	score := func(called map[string]bool) (result string, perfect bool) {
		planted, found := 0, 0
		for target, verdict := range want {
			if isBroken(verdict) {
				if planted++; called[target] {
					found++
				}
			}
		}
		return fmt.Sprintf("%d of %d found, %d false alarms", found, planted, len(called)-found), found == planted && len(called) == found
	}
	// lychee does not crawl, so it is given every page. It names no URL that does not parse.
	home := own.home(0)
	if _, failed := lychee(home, home+"article", home+"orphan", home+"large", home+"noai", home+"sitemap.xml", home+"css/site.css", home+"css/more.css"); failed != nil {
		result, _ := score(failed)
		row("lychee", result)
	}
	plant()
	_, faults := checkLinks("--allow-private", "--rate", "50", home)
	called := map[string]bool{}
	for target, verdict := range faults {
		if isBroken(verdict) {
			called[target] = true
		}
	}
	result, perfect := score(called)
	judged("links", result, perfect)
}

func manualsAsFolders() {
	fmt.Println("Manuals as folders, offline, with fragments; median of five rounds. Target: at most twice lychee's time")
	for _, dir := range []string{"/usr/share/doc/python3.11/html", "/usr/share/doc/git-doc"} {
		if _, err := os.Stat(dir); err != nil {
			row("skipped", dir+" is missing")
			continue
		}
		var ours, theirs []float64
		var faults map[string]string
		var failed map[string]bool
		for range 5 {
			var our, their usage
			our, faults = checkLinks("--offline", dir)
			if their, failed = lychee("--offline", "--root-dir", dir, "--index-files", "index.html", dir+"/**/*.html"); failed == nil {
				return
			}
			ours, theirs = append(ours, our.took.Seconds()), append(theirs, their.took.Seconds())
		}
		judged(dir, fmt.Sprintf("%.2f s, lychee %.2f s", median(ours), median(theirs)), median(ours) <= 2*median(theirs))
		both := 0
		for target, verdict := range faults {
			if failed["file://"+dir+target] {
				both++
			} else {
				row("only ours", target+": "+verdict)
			}
			delete(failed, "file://"+dir+target)
		}
		for target := range failed {
			row("only lychee's", target)
		}
		row("both", strconv.Itoa(both))
	}
}

func throttledLinks() {
	fmt.Println("300 links to a site that allows 5 requests a second. Target: none called broken")
	limited := serve(bucket(5), 2, false)
	defer limited.close()
	s := serve(testsite.Routes{"/": testsite.Page(testsite.Numbered(limited.home(1), 300)...)}, 1, false)
	defer s.close()
	used, faults := checkLinks("--allow-private", s.home(0))
	judged("links", fmt.Sprintf("%d broken or unchecked, %.0f s", len(faults), used.took.Seconds()), used.finished && len(faults) == 0)
	if used, failed := lychee(s.home(0)); failed != nil {
		row("lychee", fmt.Sprintf("%d broken, %.0f s", len(failed), used.took.Seconds()))
	}
}

func tenMillionLinks() {
	const hosts, pagesEach = 100, 1000 // one host's pace would make it take half an hour
	fmt.Println("100,000 pages with 100 links each. Target: 250 MB resident")
	var s *site
	var served atomic.Int64
	s = serve(testsite.Routes{"*": func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/articles/a-title-of-the-usual-length-"))
		n := int(served.Add(1))
		var body strings.Builder
		for i := range 100 { // half are a menu that all of the host's pages have
			to := i
			if i >= 50 {
				to = (page*50 + i) % pagesEach
			}
			fmt.Fprintf(&body, `<a href="/articles/a-title-of-the-usual-length-%d">Article %d, as page %d calls it</a>`, to, to, n)
		}
		testsite.HTML(body.String())(w, r)
	}}, hosts, false)
	defer s.close()
	args := []string{"links", "--quiet", "--rate", "50"}
	for i := range hosts {
		args = append(args, s.home(i)+"articles/a-title-of-the-usual-length-0")
	}
	used := watch(exec.Command(binary(), args...), 15*time.Minute, nil)
	judged("links", fmt.Sprintf("%d pages, %.0f s, %.0f MB", served.Load(), used.took.Seconds(), used.resident),
		used.finished && served.Load() == hosts*pagesEach && used.resident <= 250)
}
