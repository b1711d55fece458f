package limits

import (
	"math"
	"time"

	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

// warning is a set of the things that a host has been warned about.
type warning uint16

const (
	warnedCrawlDelay warning = 1 << iota
	warnedHold
	warnedHoldCut
	warnedHalved
	warnedGaveUp
	warnedSick
	warnedCrawling
	warnedKey
)

// firstTime needs h.mu.
func (h *host) firstTime(w warning) bool {
	first := h.warned&w == 0
	h.warned |= w
	return first
}

func (l *Limiter) notify(event Event) {
	for _, observe := range l.settings.Load().observers {
		observe(event)
	}
	if l.job != nil {
		for _, observe := range l.own().observers {
			observe(event)
		}
	}
}

// report counts, logs and announces what a reply changed.
func (l *Limiter) report(h *host, statusCode int, throttled bool, effect pace.Effect) {
	if throttled {
		l.throttles.Add(1)
	}
	if effect.Halved {
		l.halvings.Add(1)
	}
	if !throttled && effect == (pace.Effect{}) {
		return
	}
	status, log := l.Status(h.name), &l.settings.Load().log
	// Each kind of event is a warning the first time for a host, and detail after that.
	event := func(name string, kind warning) *zerolog.Event {
		h.mu.Lock()
		level := zerolog.DebugLevel
		if h.firstTime(kind) {
			level = zerolog.WarnLevel
		}
		h.mu.Unlock()
		return log.WithLevel(level).Str("event", name).Str("host", h.name)
	}
	switch {
	case effect.Sick:
		event("sick", warnedSick).Int("status", statusCode).Str("reason", status.Sick).
			Msg("the host fails whatever it is asked for, so its URLs wait until it is back")
	case effect.StillSick:
		log.Debug().Str("event", "probe").Str("host", h.name).Int("status", statusCode).Msg("the host is not back yet")
	case effect.Held:
		event("hold", warnedHold).Int("status", statusCode).Str("reason", status.HoldReason).
			Float64("wait_s", status.HoldFor.Seconds()).Msg("holding every request to the host")
	}
	if effect.KeyHeld {
		event("hold", warnedKey).Int("status", statusCode).Str("reason", pace.ReasonQuota).Msg("a key has spent its quota, so the requests with it wait")
	}
	if effect.Cut {
		event("clamp", warnedHoldCut).Float64("used_s", status.HoldFor.Seconds()).
			Msg("the host asked for a longer wait than the limit, which was cut")
	}
	if effect.Halved {
		event("halve", warnedHalved).Float64("rate", roundRate(status.Interval)).Msg("halved the host's rate")
	}
	if effect.Raised {
		log.Debug().Str("event", "raise").Str("host", h.name).Float64("rate", roundRate(status.Interval)).Msg("raised the host's rate")
	}
	if effect.Recovered {
		log.Info().Str("event", "recovered").Str("host", h.name).Msg("the host is back")
	}
	if effect.Crawling {
		event("failing", warnedCrawling).Msg("50 URLs in a row have failed, so the host gets one request a second until one succeeds")
	}
	if effect.GaveUp {
		event("give-up", warnedGaveUp).Msg("the host has been down or refusing for too long, or asks for too long a wait, so its waiting URLs fail")
	}
	l.notify(Event{HostStatus: status, Throttled: throttled})
}

func roundRate(interval time.Duration) float64 { return math.Round(1000/interval.Seconds()) / 1000 }
