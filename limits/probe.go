package limits

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/apikey"
	"github.com/collycrawl/collycrawl/internal/fetch/filelimit"
	"github.com/collycrawl/collycrawl/internal/fetch/rateheader"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/fetch/sidefile"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

const (
	// A probe has passed once this much of its body has come, which must be within probeBodyTime.
	probeBodySize, probeBodyTime = 1 << 20, time.Minute
	// A run's first probe, and one in so many after it, is a waiting request, in case only the root is broken.
	waitingProbeEvery = 5
)

func isRoot(req *http.Request) bool {
	u := req.URL
	return (u.Path == "/" || u.Path == "") && u.RawQuery == "" && (req.Method == http.MethodGet || req.Method == "") && (req.Host == "" || req.Host == u.Host)
}

// rootIn returns the host's root, if resp shows that it is fit to be a probe. One from a CDN's cache would answer although the host is down.
func rootIn(req *http.Request, resp *http.Response) pace.Root {
	if !isRoot(req) || resp.StatusCode != http.StatusOK && resp.StatusCode != http.StatusNotModified || rateheader.FromCache(resp.Header) ||
		strings.Contains(strings.ToUpper(resp.Header.Get("Cf-Cache-Status")+resp.Header.Get("X-Cache")), "HIT") {
		return pace.Root{}
	}
	key, cookies := apikey.Sent(req, resp)
	for name := range req.Header {
		key = key || strings.HasPrefix(name, "X-") // any such header may be what lets the request in
	}
	return pace.Root{URL: urls.Origin(req.URL) + "/", Private: key || cookies}
}

// probeFor returns the root to ask for in this turn in place of the request, or one with no URL.
func (t *Turn) probeFor(attempts *retry.Attempts) pace.Root {
	h := t.host
	h.mu.Lock()
	defer h.mu.Unlock()
	health := &h.record.Health
	attempts.Refund(health.Outages)
	firstOfRun := health.Sick != "" && health.Probes == 0
	goesItself := (firstOfRun || health.Probes%waitingProbeEvery == waitingProbeEvery-1) && attempts.Repeatable()
	// After a long run of 402s, the root shows whether the whole site now asks for payment.
	if !goesItself && !attempts.CannotProbe && attempts.NeedsProbe(health.NeedsProbe() || h.record.Paywall.Full(), health.Bad > 0) {
		return h.record.Root
	}
	return pace.Root{}
}

// probe uses req's turn to ask for root. Of req's headers it takes only the user agent, since req
// may be another job's. The answer goes to the host's record, and not to the caller.
func (t *Transport) probe(req *http.Request, root pace.Root, turn *Turn, attempts *retry.Attempts) {
	u, err := url.Parse(root.URL)
	if err != nil || urls.Host(u) != turn.host.name || u.RequestURI() != "/" { // it may have come from a store
		turn.observe(pace.Reply{LostRoot: true, Inconclusive: true})
		turn.end()
		return
	}
	probe, marks := sidefile.NewGet(u), retry.MarksOf(req.Context())
	probe.Header = redirect.OnlyUserAgent(req.Header).Clone()
	probe.Header.Set("Accept", "*/*")
	probe.Header.Set("Cache-Control", "no-cache")
	marks.Kind, marks.Probe = retry.Page, true
	probe = probe.WithContext(retry.WithMarks(req.Context(), marks))

	sent := t.send(probe, turn)
	defer sent.discard()
	if sent.isOurs() {
		if !sent.cancelled && !errors.Is(sent.err, retry.ErrUnanswered) && !filelimit.Exhausted(sent.err) {
			attempts.CannotProbe = true // this client cannot send it, but another may
		}
		return
	}
	reply := turn.read(probe, sent)
	reply.Probe, reply.CanProbe, reply.Served = true, true, false
	if reply.Trouble == pace.Blocked && root.Private {
		turn.observe(pace.Reply{LostRoot: true, Inconclusive: true})
		return
	}
	passed := reply.Trouble == "" && !reply.Throttle
	reply.LostRoot = passed && reply.Root.URL == ""
	if reply.Root.URL == "" {
		turn.observe(reply)
	} else {
		sent.body.then(func(err error) {
			if retry.Transient(err) {
				reply.Trouble, reply.Root = pace.Down, pace.Root{}
			}
			if req.Context().Err() == nil {
				turn.observe(reply)
			}
		})
		defer time.AfterFunc(probeBodyTime, sent.attempt.Cancel).Stop()
		_, err := io.CopyN(io.Discard, sent.resp.Body, probeBodySize)
		passed = err == nil || err == io.EOF //nolint:errorlint // A wrapped EOF is a failure.
	}
	if passed {
		attempts.ProbePassed()
	}
}
