package limits

import (
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

// This file is about a host whose root is not known. Its probes are the requests that wait,
// so a run of broken URLs looks like an outage until a URL beyond that run has answered.

// fewRequests is for adjust.
const fewRequests = 32

// outage is the latest time that such a host was sick. The URLs that failed then show what it was, when they are asked for again.
type outage struct {
	spell int
	ended time.Time
	// real is set for good once one of them has succeeded, and onlyBroken once one has failed again.
	real, onlyBroken bool
}

// isBrokenURL reports whether a request's bad answer is its URL's fault, and so says nothing of the host. It needs h.mu.
func (h *host) isBrokenURL(attempts *retry.Attempts) bool {
	health := &h.record.Health
	wellSinceItFailed := attempts.Spell != 0 && (health.Bad == 0 || health.Spells != attempts.Spell)
	switch {
	case attempts.Retried:
		return wellSinceItFailed
	case h.record.Root.URL != "" || h.outage.real:
		return false
	case wellSinceItFailed:
		h.outage.onlyBroken = h.outage.onlyBroken || attempts.Spell == h.outage.spell
		return true
	}
	return h.outage.onlyBroken && attempts.Began.Before(h.outage.ended) // the probes passed over it
}

// chooseNextProbe follows each probe. Broken URLs come in runs, so each is taken from four times
// further down the line than the last. It needs h.mu.
func (h *host) chooseNextProbe() {
	health := &h.record.Health
	switch h.toPass = 0; {
	case h.record.Root.URL != "":
	case health.Sick == "":
		h.outage, h.waitedInVain = outage{spell: health.Spells, ended: time.Now(), real: h.outage.real}, false
	default:
		steps := health.Probes + min(h.record.Streak.Count, 1) // a 503's holds leave time for fewer probes
		h.toPass = 1<<(2*min(steps, 5)) + health.Probes - 1    // the sum varies the place in a line that is shorter
	}
	for _, p := range h.parties {
		for range h.toPass % max(p.waiters.Len(), 1) {
			p.waiters.MoveToBack(p.waiters.Front())
		}
	}
}

// passesOver reports whether a request in a Line should leave its turn to a later one. It needs h.mu.
func (h *host) passesOver(req *http.Request, attempts *retry.Attempts) bool {
	if h.toPass == 0 || h.record.Health.Sick == "" || req.Response != nil || !attempts.Repeatable() {
		return false
	}
	h.toPass--
	return true
}

// adjust shortens the wait for a sick host that may well have only broken URLs: it has no root
// to show otherwise, its answers are those of broken URLs, and few requests are at stake. It needs h.mu.
func (h *host) adjust(cfg pace.Config) pace.Config {
	if h.record.Health.Vague && h.record.Root.URL == "" && h.waiting()+int(h.behind.Load()) <= fewRequests {
		cfg.OutageLimit = cfg.VagueLimit
	}
	return cfg
}

// outwait says how long a lone request waits for a host that has worked and now seems down. Else each short
// outage would cost a loop of Visit calls its first URLs. A URL may be broken instead, so a host that
// is waited for in vain is not waited for again until it has been sick. It needs h.mu.
func (h *host) outwait(req *http.Request, reply pace.Reply, cfg pace.Config) time.Duration {
	if reply.Trouble != pace.Down || reply.Vague() || reply.Throttle || reply.CanProbe || !h.record.Served ||
		h.waitedInVain || reply.Company || retry.MarksOf(req.Context()).Kind != retry.Page {
		return 0
	}
	return cfg.VagueLimit
}
