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
		return pace.Reply{Trouble: pace.Down, NoConnection: retry.NotSent(sent.err)}
	}
	status := sent.resp.StatusCode
	reply.Reply = rateheader.Read(time.Now(), status, sent.resp.Header, t.limiter.settings.Load().statedLimits)
	if reply.Limit.Stated {
		reply.Key = quotaKey(req)
	}
	switch {
	case sent.challenge && (reply.Unavailable || !reply.Throttle):
		reply.Trouble, reply.Throttle, reply.Unavailable = pace.Challenge, false, false
	case reply.Throttle && !reply.Unavailable: // a host that says "slow down" is not sick
	case status >= http.StatusInternalServerError:
		reply.Trouble = pace.Down
	case status == http.StatusForbidden:
		reply.Trouble = pace.Blocked
	case isUnpaid(req, sent.resp):
		reply.Unpaid = pace.Unpaid{Folder: pace.FolderOf(req.URL), Price: priceIn(sent.resp.Header), IsRoot: isRoot(req)}
	default:
		reply.Served = status < http.StatusBadRequest
		reply.Root = rootIn(req, sent.resp)
	}
	return reply
}

// judge reads an attempt's result once. The retry policy says what becomes of the request,
// and the host's record learns of the answer.
func (t *Turn) judge(req *http.Request, sent result, attempts *retry.Attempts) retry.Verdict {
	answer := retry.Answer{Err: sent.err, Challenge: sent.challenge}
	h := t.host
	if sent.isOurs() {
		h.mu.Lock()
		answer.Served = h.record.Served
		h.mu.Unlock()
		return attempts.Judge(answer)
	}
	reply, isPage := t.read(req, sent), retry.MarksOf(req.Context()).Kind == retry.Page
	if sent.resp != nil {
		answer.Status, answer.Header, answer.Spent = sent.resp.StatusCode, sent.resp.Header, reply.Limit.Spent()
		h.answers.Add(1)
	}
	if !isPage { // robots.txt and the like often answer through a ban or an outage
		reply.Served, reply.Root, reply.Inconclusive = false, pace.Root{}, reply.Trouble == ""
	}
	reply.Pending = reply.Served && answer.Status/100 == 2

	h.mu.Lock()
	if reply.Pending && req.ContentLength == 0 {
		reply.Rest = h.latency.Observe(sent.took)
	}
	if reply.Trouble == pace.Blocked && mayLogIn(req, sent.resp, h.record.Health.Bad > 0) {
		reply.Trouble, reply.Inconclusive = "", true
	}
	answer.Served, answer.Company = h.record.Served, h.hasCompany(req)
	h.weigh(req, &reply, attempts)
	answer.Outwait = h.outwait(req, reply, t.cfg)
	answer.Free = h.record.AwaitsReset(time.Now(), reply) || reply.Probe && reply.Trouble != ""
	h.mu.Unlock()

	answer.Throttle, answer.Unavailable, answer.CanProbe = reply.Throttle, reply.Unavailable, reply.CanProbe
	answer.Bad, answer.Unpaid = reply.Trouble != "", reply.Unpaid.Folder != ""
	verdict := attempts.Judge(answer)
	failed := verdict.Action != retry.Again && isPage && attempts.MayProbe() && (answer.Bad || reply.Inconclusive)
	// Failed URLs slow a host down to spare it, which is pointless if no connection was ever made.
	reply.EndsURL = failed && (answer.Served || !retry.NotSent(sent.err))
	t.observeFor(reply, attempts)
	if failed || verdict.Action == retry.Fail {
		h.noteFailure(req, attempts)
	}
	if reply.Pending {
		sent.body.then(func(err error) { t.judgeBody(req, reply, err, attempts) })
	}
	return verdict
}

// judgeBody tells the record of the end of a page's body. A host whose bodies all stall or break off is down, whatever its headers say.
func (t *Turn) judgeBody(req *http.Request, head pace.Reply, err error, attempts *retry.Attempts) {
	if retry.IsIsolated(err) {
		return
	}
	if !retry.Transient(err) || req.Context().Err() != nil {
		t.observe(pace.Reply{AfterBody: true, Served: true, Root: head.Root, CanProbe: head.CanProbe, Blamed: head.Blamed})
		return
	}
	reply := pace.Reply{AfterBody: true, Trouble: pace.Down}
	t.host.mu.Lock()
	t.host.weigh(req, &reply, attempts)
	t.host.mu.Unlock()
	t.observeFor(reply, attempts)
}

// observeFor is observe, and notes the spell of bad answers in which a request has failed.
func (t *Turn) observeFor(reply pace.Reply, attempts *retry.Attempts) {
	t.observe(reply)
	if reply.Trouble != "" {
		t.host.mu.Lock()
		defer t.host.mu.Unlock()
		attempts.Spell = t.host.record.Health.Spells
	}
}

// weigh says how much a reply counts for the host's health. It needs h.mu.
func (h *host) weigh(req *http.Request, reply *pace.Reply, attempts *retry.Attempts) {
	health := &h.record.Health
	// Any request that goes to a sick host is a probe.
	reply.Probe, reply.CanProbe = health.Sick != "", h.record.Root.URL != "" && attempts.MayProbe()
	reply.Repeated, reply.Blamed = attempts.WasUnavailable()
	reply.Company = h.hasCompany(req)
	if reply.Served && attempts.Spell != 0 && (attempts.Spell == h.outage.spell || reply.Probe) {
		h.outage.real = true
	}
	if reply.Trouble == "" || reply.Probe {
		return
	}
	// A 403 for a sitemap or the like often only means that there is none.
	noSuchFile := reply.Trouble == pace.Blocked && retry.MarksOf(req.Context()).Kind != retry.Page
	if noSuchFile || !attempts.MayProbe() || h.isBrokenURL(attempts) {
		reply.Trouble, reply.Inconclusive, reply.CanProbe = "", true, false
		reply.Excused = reply.Unavailable && h.outage.onlyBroken && !h.outage.real && !attempts.Retried
		return
	}
	// A lone request would be its host's only probe. If its URL is broken, the caller would wait in vain and lose all that follow.
	lone := reply.Vague() && !reply.Company
	nobodyThere := reply.NoConnection && !h.record.Served
	firstInSpell := health.Bad == 0 || health.Spells != attempts.Spell
	reply.NewURL, reply.NoConnection = firstInSpell && !lone && !nobodyThere, reply.NoConnection && !nobodyThere
}

// hasCompany reports whether other requests may go to the host before req's next try. It needs h.mu.
func (h *host) hasCompany(req *http.Request) bool {
	return lineOf(req.Context()) != nil || h.waiting() > 0
}
