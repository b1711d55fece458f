package pace_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/rateheader"
	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

// No header may speed a host up or hold it past the limit.
func FuzzReply(f *testing.F) {
	f.Add(429, "7", `"min";r=4;t=17, "day";r=0`, `"day";q=900;w=86400`, "0", "1767605400", "Mon, 05 Jan 2026 09:30:00 GMT")
	f.Add(200, "Monday, 05-Jan-26 09:30:00 GMT", "limit=30, remaining=0, reset=17", `30, 30;w=60`, "1", "99999999999999999999", "")
	f.Fuzz(func(t *testing.T, status int, retryAfter, limit, policy, remaining, reset, date string) {
		header := http.Header{
			"Retry-After": {retryAfter}, "Ratelimit": {limit}, "Ratelimit-Policy": {policy},
			"X-Ratelimit-Remaining": {remaining}, "X-Ratelimit-Reset": {reset}, "Date": {date},
		}
		var state pace.State
		state.Observe(epoch, adaptive, state.Send(0), pace.Reply{Reply: rateheader.Read(epoch, status, header, true)})
		if held := state.Held(); held.Until.Sub(epoch) > 5*time.Minute || held.Asked < 0 || state.Interval(adaptive) < adaptive.Interval {
			t.Errorf("state %+v", state)
		}
	})
}

func TestARateAloneSpacesRequests(t *testing.T) {
	var state pace.State
	header := http.Header{"X-Rate-Limit-Limit": {"5"}, "X-Rate-Limit-Interval": {"10s"}}
	state.Observe(epoch, adaptive, state.Send(0), pace.Reply{Reply: rateheader.Read(epoch, 200, header, true)})
	if wait := state.Held().Until.Sub(epoch); wait != 2*time.Second {
		t.Errorf("the next request waits %v", wait)
	}
}
