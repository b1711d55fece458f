package crawler_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/urllist"
	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

const (
	home          = "http://a.test/"
	interval      = 100 * time.Millisecond // of the default rate
	publicAddress = "203.0.113.7"
)

// rig is a crawler's settings and the in-memory network that is all it can reach.
type rig struct {
	crawler.Config
	t   *testing.T
	net *testsite.Net
	// list is given as by --urls.
	list []string
	// stopAfter interrupts the crawl, and meanwhile runs beside it.
	stopAfter time.Duration
	meanwhile func(*crawler.Crawler)
	// inSlices is set if a round of a refresh may take several runs, whose records then all come in the last.
	inSlices bool
	// addresses answers lookups. Without it every name is public.
	addresses func(host string) []string

	mu     sync.Mutex
	dialed []string
}

// onSite runs a test in simulated time against a server that answers for every host.
func onSite(t *testing.T, site http.Handler, test func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{Config: crawler.DefaultConfig(), t: t, net: testsite.Start(t, site)}
		r.Dial = r.dial
		r.Resolver = r
		test(t, r)
	})
}

func (r *rig) with(opts ...limits.Option) { r.Limits = append(r.Limits, opts...) }

func (r *rig) dial(ctx context.Context, network, address string) (net.Conn, error) {
	r.mu.Lock()
	r.dialed = append(r.dialed, address)
	r.mu.Unlock()
	return r.net.Dial(ctx, network, address)
}

func (r *rig) LookupNetIP(_ context.Context, _, host string) (found []netip.Addr, _ error) {
	answers := []string{publicAddress}
	if r.addresses != nil {
		answers = r.addresses(host)
	}
	for _, answer := range answers {
		found = append(found, netip.MustParseAddr(answer))
	}
	return found, nil
}

func (r *rig) pages() testsite.Arrivals { return r.net.Arrivals().Pages() }

// timedWriter notes when each write came.
type timedWriter struct {
	bytes.Buffer
	times []time.Time
}

func (w *timedWriter) Write(p []byte) (int, error) {
	w.times = append(w.times, time.Now())
	return w.Buffer.Write(p)
}

type result struct {
	t           *testing.T
	crawler     *crawler.Crawler
	records     map[string]crawler.Record
	lines       []progress.Line
	lineTimes   []time.Time
	stats       progress.Stats
	output, log string
	took        time.Duration
}

// crawl runs a crawl, and checks what must hold for every one.
func (r *rig) crawl(starts ...string) *result {
	r.t.Helper()
	var records, log bytes.Buffer
	var lines timedWriter
	cfg := r.Config
	cfg.Records, cfg.Progress, cfg.Log = &records, &lines, zerolog.New(zerolog.SyncWriter(&log))
	c, err := crawler.New(cfg)
	must(r.t, err)
	before := c.Stats()
	for i, text := range slices.Concat(starts, r.list) {
		u, err := urllist.Parse(text)
		must(r.t, err)
		c.AddSeed(u, i < len(starts))
	}
	limit := r.stopAfter
	if limit == 0 {
		limit = 24 * time.Hour
	}
	ctx, cancel := context.WithTimeout(r.t.Context(), limit)
	defer cancel()
	var beside sync.WaitGroup
	if r.meanwhile != nil {
		beside.Go(func() { r.meanwhile(c) })
	}
	began := time.Now()
	must(r.t, c.Run(ctx))
	res := &result{t: r.t, crawler: c, took: time.Since(began), stats: c.Stats()}
	beside.Wait()
	must(r.t, c.Close())

	res.output, res.log, res.lineTimes = records.String(), log.String(), lines.times
	res.readRecords(before, r.inSlices)
	res.readLines(&lines, cfg.MaxPages, cfg.DefaultCap)
	if r.stopAfter == 0 && (res.stats.Queued != 0 || ctx.Err() != nil) {
		r.t.Errorf("the crawl ended after %v with %d queued", res.took, res.stats.Queued)
	}
	return res
}

func (res *result) readRecords(before progress.Stats, inSlices bool) {
	res.t.Helper()
	res.records = map[string]crawler.Record{}
	counts := map[progress.Outcome]int{progress.Read: before.Read, progress.Failed: before.Failed, progress.Skipped: before.Skipped}
	for line := range strings.Lines(res.output) {
		var record crawler.Record
		must(res.t, json.Unmarshal([]byte(line), &record))
		if _, twice := res.records[record.URL]; twice && record.Pruned == "" { // a record names only one file
			res.t.Errorf("%s has two records", record.URL)
		}
		res.records[record.URL] = record
		counts[record.Outcome]++
	}
	if s := res.stats; !inSlices && (counts[progress.Read] != s.Read || counts[progress.Failed] != s.Failed || counts[progress.Skipped] != s.Skipped) {
		res.t.Errorf("the records count %v, but Stats %d read, %d failed, %d skipped", counts, s.Read, s.Failed, s.Skipped)
	}
}

func (res *result) readLines(stream io.Reader, limit int, mayPass bool) {
	res.t.Helper()
	last := map[string]progress.Line{}
	for reader := progress.NewReader(stream); ; {
		line, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		must(res.t, err)
		if mayPass && line.Cap == 0 {
			limit = 0 // named URLs have passed the cap
		}
		if fault := faultIn(line, last[line.Scope], limit); fault != "" {
			res.t.Errorf("%s: %+v after %+v", fault, line, last[line.Scope])
		}
		res.lines, last[line.Scope] = append(res.lines, line), line
	}
	ended, queued := 0, 0
	for _, line := range last {
		ended, queued = ended+line.Read+line.Failed+line.Skipped, queued+line.Queued
		equal(res.t, "the last phase", line.Phase, progress.PhaseDone)
	}
	equal(res.t, "ended, by the done lines", ended, res.stats.Read+res.stats.Failed+res.stats.Skipped)
	equal(res.t, "queued, by the done lines", queued, res.stats.Queued)
}

func faultIn(line, before progress.Line, limit int) string {
	floor := line.Read + line.Failed + line.Queued
	if limit > 0 {
		floor = min(floor, limit)
	}
	switch {
	case before.Phase == progress.PhaseDone:
		return "a line after the done line"
	case line.Cap != limit:
		return "a wrong cap"
	case line.Queued < 0, line.Read < before.Read, line.Failed < before.Failed, line.Skipped < before.Skipped:
		return "a count that fell"
	case limit > 0 && line.Read+line.Failed > limit:
		return "more pages than the cap"
	case line.Total == nil && before.Total != nil:
		return "a total that went away"
	case line.Total != nil && (*line.Total < floor || limit > 0 && *line.Total > limit):
		return "a total out of bounds"
	case line.Phase == progress.PhaseListings && before.Phase == progress.PhasePages:
		return "listings after pages"
	}
	return ""
}

// ends maps a URL, or a path on a.test, to "read" or the reason why it was not.
type ends map[string]string

func absolute(address string) string {
	if strings.HasPrefix(address, "/") {
		return home + address[1:]
	}
	return address
}

func (res *result) record(address string) crawler.Record { return res.records[absolute(address)] }

// want checks that these are all the records.
func (res *result) want(want ends) {
	res.t.Helper()
	got, wanted := ends{}, ends{}
	for address, record := range res.records {
		if got[address] = record.Reason; record.Outcome == progress.Read {
			got[address] = "read"
		}
	}
	for address, end := range want {
		wanted[absolute(address)] = end
	}
	if !maps.Equal(got, wanted) {
		res.t.Errorf("the records are\n%swant %v", res.output, wanted)
	}
}

// logged counts the log lines that hold all the words.
func (res *result) logged(words ...string) (n int) {
	for line := range strings.Lines(res.log) {
		if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(line, word) }) {
			n++
		}
	}
	return n
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wantPaths(t *testing.T, got testsite.Arrivals, want ...string) {
	t.Helper()
	if !slices.Equal(got.Paths(), want) {
		t.Errorf("the server saw %v, want %v", got.Paths(), want)
	}
}

func wantNoneEarly(t *testing.T, arrivals testsite.Arrivals, pace time.Duration) {
	t.Helper()
	if len(arrivals) < 2 || arrivals.Early(pace) > 0 {
		t.Errorf("want arrivals %v apart; the gaps are %v", pace, arrivals.Gaps())
	}
}

func robotsTxt(lines ...string) http.HandlerFunc {
	return testsite.Text("User-agent: *\n" + strings.Join(lines, "\n"))
}

// endless sends chunk after chunk until the client leaves, and counts the bytes.
func endless(sent *int, pause time.Duration, chunk string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		testsite.Reply(http.StatusOK, "", header...)(w, r)
		for r.Context().Err() == nil {
			n, _ := io.WriteString(w, chunk)
			if *sent += n; http.NewResponseController(w).Flush() != nil {
				return
			}
			select {
			case <-time.After(pause):
			case <-r.Context().Done():
			}
		}
	}
}
