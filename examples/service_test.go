package examples_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestServiceRunsJobsAtOnePaceAndAnswersThemAllAtCtrlC(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), build(t, "service"), "127.0.0.1:0", "127.0.0.1")
	routes := shop()
	routes["/last"] = func(w http.ResponseWriter, r *http.Request) {
		if err := cmd.Process.Signal(os.Interrupt); err != nil {
			t.Error(err)
		}
		testsite.Slow(2*crawlDelay, testsite.HTML("<title>Last</title>"))(w, r)
	}
	var log testsite.Log
	site := httptest.NewServer(log.Record(routes))
	defer site.Close()

	var address string
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	if _, err := fmt.Fscanf(stdout, "listening on %s\n", &address); err != nil {
		t.Fatal(err)
	}
	ask := func(paths ...string) []string {
		query := url.Values{}
		for _, path := range paths {
			query.Add("url", site.URL+path)
		}
		resp, err := http.Get("http://" + address + "/titles?" + query.Encode())
		if err != nil {
			return []string{err.Error()}
		}
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		return linesOf(fmt.Sprint(resp.StatusCode, " ", string(body)), site)
	}

	var callers sync.WaitGroup
	callers.Go(func() {
		want(t, ask("/tea", "/private"), `200 {"titles":{"/tea":"Tea"},"missed":{"/private":"robots"},"read":1}`)
	})
	callers.Go(func() {
		want(t, ask("/tea", "/art", "/more"), `200 {"titles":{"/more":"More","/tea":"Tea"},"missed":{"/art":"noai"},"read":2}`)
	})
	callers.Wait()
	want(t, ask(), "400 give the parameter url 1 to 100 times")
	want(t, ask("/last", "/tea"), `503 {"titles":{"/last":"Last"},"missed":{"/tea":"interrupted"},"read":1}`)
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
	if arrivals := log.Arrivals(); len(arrivals) != 6 || arrivals.Early(crawlDelay) > 0 {
		t.Errorf("requested %s with gaps %v", strings.Join(arrivals.Paths(), " "), arrivals.Gaps())
	}
}
