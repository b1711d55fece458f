package robots_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/extensions/robots"
)

// forEachFile runs bench on each kind of file at a usual size, at ten times it,
// and near MaxSize.
func forEachFile(b *testing.B, bench func(b *testing.B, data []byte)) {
	for _, kind := range []struct{ name, line string }{
		{"plain", "Disallow: /section/%05d/\n"},
		{"wildcards", "Disallow: /*a*a*a*%05d*$\n"},
		{"near-misses", "Disallow: /*a0a0a0a%05d\n"},
		{"out-of-order", "Disallow: /*z*a0*a0\n#%d\n"},
		{"agents", "User-agent: crawler-%05d\n"},
		{"html", "<p>Disallow: /a%05d</p>\n"},
	} {
		for _, lines := range []int{200, 2_000, 20_000} {
			data := []byte(everyone + repeated(lines, kind.line) + "Disallow: /*z$\n")
			b.Run(fmt.Sprintf("%s/%d", kind.name, lines), func(b *testing.B) {
				b.ReportAllocs()
				bench(b, data)
			})
		}
	}
}

func BenchmarkParse(b *testing.B) {
	forEachFile(b, func(b *testing.B, data []byte) {
		for b.Loop() {
			robots.Parse(data).Test("/", "MyBot")
		}
	})
}

func BenchmarkTest(b *testing.B) {
	for _, length := range []int{80, 800, 8000} {
		path := "/" + strings.Repeat("a0", length/2) + "z"
		b.Run(fmt.Sprintf("path=%d", length), func(b *testing.B) {
			forEachFile(b, func(b *testing.B, data []byte) {
				f := robots.Parse(data)
				for b.Loop() {
					f.Test(path, "MyBot")
				}
			})
		})
	}
}

func BenchmarkCachedCheck(b *testing.B) {
	client, _ := clientFor(answer(200, rules+repeated(20, "Disallow: /section/%d/\n")))
	req := httptest.NewRequest(http.MethodGet, public, nil)
	b.ReportAllocs()
	for b.Loop() {
		client.CheckRequest(req)
	}
}

// BenchmarkManyOrigins reports the heap that a Cache holds after one visit to
// each origin.
func BenchmarkManyOrigins(b *testing.B) {
	for _, c := range []struct {
		name    string
		origins int
		reply   func(*http.Request) (*http.Response, error)
	}{
		{"missing", 100_000, answer(404, "")},
		{"small", 100_000, answer(200, rules)},
		{"largest", 100, answer(200, everyone+repeated(30_000, "Allow:/*é%d\n"))},
		{"200-rules", 10_000, shopFile},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				before := liveHeap()
				client := robots.Client{Transport: reply(c.reply), Cache: robots.NewCache()}
				for i := range c.origins {
					client.Check(b.Context(), fmt.Sprintf("https://host-%[1]d.example/host-%[1]d.example", i))
				}
				b.ReportMetric((liveHeap()-before)/(1<<20), "MiB-held")
				runtime.KeepAlive(client)
			}
		})
	}
}

func liveHeap() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
