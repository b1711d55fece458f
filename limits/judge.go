package limits

import (
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/rateheader"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

// read says what an attempt's result tells of the host.
func (t *Turn) read(req *http.Request, sent result) (reply pace.Reply) {
	if sent.err != nil {
		return pace.Reply{Trouble: pace.Down}
	}
	status := sent.resp.StatusCode
	reply.Reply = rateheader.Read(time.Now(), status, sent.resp.Header, t.limiter.settings.Load().statedLimits)
	switch {
	case sent.challenge && (reply.Unavailable || !reply.Throttle):
		reply.Trouble, reply.Throttle, reply.Unavailable = pace.Challenge, false, false
	case reply.Throttle && !reply.Unavailable: // a host that says "slow down" is not sick
	case status >= http.StatusInternalServerError:
		reply.Trouble = pace.Down
	case status == http.StatusForbidden && mayLogIn(req, sent.resp):
		reply.Inconclusive = true
	case status == http.StatusForbidden:
		reply.Trouble = pace.Blocked
	default:
		reply.Served = status < http.StatusBadRequest
	}
	return reply
}

// mayLogIn reports whether a 403 may only mean that the program's login has expired.
func mayLogIn(req *http.Request, resp *http.Response) bool {
	hasLogin := func(h http.Header) bool { return h.Get("Cookie") != "" || h.Get("Authorization") != "" }
	// The response's request has what transports below us have added.
	return !retry.MarksOf(req.Context()).NoLogin && (hasLogin(req.Header) || hasLogin(resp.Request.Header))
}

// judge reads an attempt's result once. The retry policy says what becomes of the request,
// and the host's record learns of the answer.
func (t *Turn) judge(req *http.Request, sent result, attempts *retry.Attempts) retry.Verdict {
	answer := retry.Answer{Err: sent.err, Challenge: sent.challenge}
	h := t.host
	if sent.isOurs() {
		h.mu.Lock()
		answer.Served = h.served.gavePage
		h.mu.Unlock()
		return attempts.Judge(answer)
	}
	reply, kind := t.read(req, sent), retry.MarksOf(req.Context()).Kind
	reply.Served = reply.Served && kind == retry.Page
	if sent.resp != nil {
		answer.Status, answer.Header, answer.Spent = sent.resp.StatusCode, sent.resp.Header, reply.Limit.Spent()
	}

	h.mu.Lock()
	now := time.Now()
	if sent.resp != nil {
		h.answers.Add(1)
	}
	if reply.Served && answer.Status/100 == 2 && req.ContentLength == 0 {
		reply.Rest = h.latency.Observe(sent.took)
	}
	h.served.gavePage = h.served.gavePage || reply.Served
	// A request that goes to a sick host, for want of a page to probe, is the probe.
	reply.Probe = h.record.Health.Sick != ""
	reply.CanProbe = h.served.best.url != "" && attempts.MayProbe()
	answer.Served, answer.Free = h.served.gavePage, h.record.AwaitsReset(now, reply) || reply.Probe && reply.Trouble != ""
	h.mu.Unlock()

	// Some bad answers must not make the host suspect: those to a request that may not probe, as
	// robots.txt may not, and a 403 for a sitemap or the like, which often only means that there is none.
	if !reply.Probe && (!attempts.MayProbe() || kind != retry.Page && reply.Trouble == pace.Blocked) {
		reply.Inconclusive = reply.Inconclusive || reply.Trouble != ""
		reply.Trouble, reply.CanProbe = "", false
	}
	reply.Repeated, reply.Blamed = attempts.WasUnavailable()
	answer.Throttle, answer.Unavailable, answer.CanProbe, answer.Bad = reply.Throttle, reply.Unavailable, reply.CanProbe, reply.Trouble != ""
	verdict := attempts.Judge(answer)
	// Failed URLs slow a host down to spare it, which is pointless if no connection was ever made.
	nobodyThere := !answer.Served && retry.NotSent(sent.err)
	reply.EndsURL = verdict.Action != retry.Again && kind == retry.Page && attempts.MayProbe() && (answer.Bad || reply.Inconclusive) && !nobodyThere
	t.observe(reply)
	return verdict
}
