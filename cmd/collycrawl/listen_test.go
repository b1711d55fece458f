package main

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/progress"
)

// pausedCrawl is a crawl with --listen that is kept in its request for /pause.
type pausedCrawl struct {
	process
	site   *site
	admin  string
	resume func()
}

func startPaused(t *testing.T, variables ...string) pausedCrawl {
	resumed := make(chan struct{})
	s := serve(t, testsite.Routes{
		"/robots.txt": robotsTxt("User-agent: *", "Disallow: /private"),
		"/":           testsite.InTurn(testsite.Throttle("1"), testsite.Page("/private", "/gone", "/pause", "http://b.test/")),
		"/gone":       http.NotFound,
		"/pause": func(_ http.ResponseWriter, r *http.Request) {
			select {
			case <-resumed:
			case <-r.Context().Done():
			}
		},
	})
	p := newProcess(t, "--progress", "--timeout", "0", "--listen", "0", s.URL).start(variables...)
	eventually(t, "the pause", func() bool {
		return len(s.Arrivals().Path("/pause")) > 0 && strings.Contains(p.stderr.String(), `"failed":1`)
	})
	address := p.events()[slices.IndexFunc(p.events(), func(e event) bool { return e.Event == "listen" })].Address
	holds(t, address, "127.0.0.1:")
	return pausedCrawl{p, s, "http://" + address, func() { close(resumed) }}
}

func (c pausedCrawl) ask(method, path, token, body string) (status int, reply string) {
	req, err := http.NewRequest(method, c.admin+path, strings.NewReader(body))
	must(c.t, err)
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultClient.Do(req)
	must(c.t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	must(c.t, err)
	return resp.StatusCode, string(data)
}

func TestPrometheusReadsTheMetricsOfARunningCrawl(t *testing.T) {
	t.Parallel()
	c := startPaused(t)
	_, text := c.ask("GET", "/metrics", "", "")
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	must(t, err)
	for _, name := range []string{"crawl_rate_limited_deferrals", "crawl_waited_seconds_total"} {
		if metrics := families[name].GetMetric(); len(metrics) != 1 || metrics[0].GetCounter().GetValue() <= 0 {
			t.Errorf("%s is %v", name, metrics)
		}
	}
	holds(t, text, `crawl_pages_total{outcome="read"} 1`, `crawl_pages_total{outcome="failed"} 1`, `crawl_skips_total{reason="robots"} 1`,
		"crawl_dropped_disallowed 1", "crawl_throttles_total 1", "crawl_halvings_total 1", "crawl_queued 1")
	equal(t, "a host is in the metrics", strings.Contains(text, "127.0.0.1") || strings.Contains(text, "b.test"), false)

	var stats progress.Stats
	_, text = c.ask("GET", "/stats", "", "")
	must(t, json.Unmarshal([]byte(text), &stats))
	equal(t, "read, failed, skipped, queued", [4]int{stats.Read, stats.Failed, stats.Skipped, stats.Queued}, [4]int{1, 1, 1, 1})

	status, _ := c.ask("POST", "/admin/crawl-enqueue", "", `{"urls":["`+c.site.URL+`/x"]}`)
	equal(t, "enqueue without a token in the environment", status, 404)
	c.resume()
	c.wait().exits(0)
}

func TestEnqueuedURLsJoinTheRunningCrawlInTheirLanes(t *testing.T) {
	t.Parallel()
	c := startPaused(t, "COLLYCRAWL_ADMIN_TOKEN=s3cr3t")
	enqueue := func(token, body string) (int, string) {
		return c.ask("POST", "/admin/crawl-enqueue", token, strings.ReplaceAll(body, "SITE", c.site.URL))
	}
	status, _ := enqueue("wrong", `{"urls":["SITE/never"]}`)
	equal(t, "with the wrong token", status, 401)
	_, reply := enqueue("s3cr3t", `{"urls":["SITE/d0","SITE/d1","SITE/gone","http://b.test/","not a URL"]}`)
	holds(t, reply, `"accepted":2,"lane":"discovered"`, `/gone","reason":"duplicate"`, `"reason":"out-of-scope"`, `"index":4,"reason":"invalid"`)
	_, reply = enqueue("s3cr3t", `{"urls":["SITE/b0","SITE/b1"],"lane":"bulk"}`)
	holds(t, reply, `"accepted":2,"lane":"bulk","dropped":[]`)

	c.resume()
	equal(t, "the token is shown", strings.Contains(c.wait().exits(0).stderr.String(), "s3cr3t"), false)
	equal(t, "pages", strings.Join(c.site.Arrivals().Pages().Paths(), " "), "/ / /gone /pause /b0 /d0 /b1 /d1")
}
