package testsite

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// A Gate is a site's rate limit. It admits a request at now if the limit is
// perSecond, or says how long to wait. Gates are not safe for concurrent use.
type Gate func(now time.Time, perSecond float64) (wait time.Duration, admitted bool)

// TokenBucket starts full, with room for burst requests.
func TokenBucket(burst float64) Gate {
	tokens, last := burst, time.Time{}
	return func(now time.Time, perSecond float64) (time.Duration, bool) {
		tokens, last = min(burst, tokens+now.Sub(last).Seconds()*perSecond), now
		if tokens < 1-1e-9 {
			return time.Duration((1 - tokens) / perSecond * float64(time.Second)), false
		}
		tokens--
		return 0, true
	}
}

// FixedWindow counts requests in windows that start on the clock.
func FixedWindow(window time.Duration) Gate {
	var start time.Time
	used := 0.0
	return func(now time.Time, perSecond float64) (time.Duration, bool) {
		if current := now.Truncate(window); !current.Equal(start) {
			start, used = current, 0
		}
		if used >= math.Round(perSecond*window.Seconds()) {
			return start.Add(window).Sub(now), false
		}
		used++
		return 0, true
	}
}

// SlidingWindow counts the requests admitted in the last window.
func SlidingWindow(window time.Duration) Gate {
	var admitted []time.Time
	return func(now time.Time, perSecond float64) (time.Duration, bool) {
		for len(admitted) > 0 && now.Sub(admitted[0]) >= window {
			admitted = admitted[1:]
		}
		if over := len(admitted) - int(math.Round(perSecond*window.Seconds())); over >= 0 {
			return admitted[over].Add(window).Sub(now), false
		}
		admitted = append(admitted, now)
		return 0, true
	}
}

// WholeSeconds rounds a wait up, as a truthful Retry-After does.
func WholeSeconds(wait time.Duration) int { return int(math.Ceil(wait.Seconds())) }

// Limited answers 429 with a truthful Retry-After when the gate refuses.
func Limited(gate Gate, perSecond float64, next http.Handler) http.HandlerFunc {
	var mu sync.Mutex
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		wait, admitted := gate(time.Now(), perSecond)
		mu.Unlock()
		if admitted {
			next.ServeHTTP(w, r)
		} else {
			Throttle(strconv.Itoa(WholeSeconds(wait)))(w, r)
		}
	}
}

// Announce writes what is left of a quota into a response's header.
type Announce func(h http.Header, remaining int, reset time.Time)

// IETF announces a quota in the RateLimit field.
func IETF(h http.Header, remaining int, reset time.Time) {
	h.Set("RateLimit", fmt.Sprintf(`"default";r=%d;t=%d`, remaining, WholeSeconds(time.Until(reset))))
}

// Stated admits quota requests in each window, which starts with its first
// request, announces what is left, and answers 429 beyond that.
func Stated(quota int, window time.Duration, announce Announce, next http.Handler) http.HandlerFunc {
	var mu sync.Mutex
	var reset time.Time
	used := 0
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		if now := time.Now(); !now.Before(reset) {
			reset, used = now.Add(window), 0
		}
		used++
		remaining := quota - used
		announce(w.Header(), max(0, remaining), reset)
		mu.Unlock()
		if remaining < 0 {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		next.ServeHTTP(w, r)
	}
}
