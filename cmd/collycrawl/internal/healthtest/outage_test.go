package healthtest

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

const forGood = 1000 * time.Hour

var challenges = map[string]http.HandlerFunc{
	"AWS":        testsite.Reply(202, "<html>wait", "Content-Type", "text/html", "X-Amzn-Waf-Action", "challenge"),
	"Cloudflare": testsite.Reply(403, "<html>wait", "Content-Type", "text/html", "Cf-Mitigated", "challenge"),
	"with 503":   testsite.Reply(503, "<html>wait", "Content-Type", "text/html", "Cf-Mitigated", "challenge"),
	"DataDome":   testsite.Reply(403, "<html>wait", "X-Dd-B", "3"),
	"SiteGround": testsite.Reply(202, "<html>wait", "Content-Type", "text/html", "Sg-Captcha", "challenge"),
	"Akamai":     testsite.HTML(`<html><meta http-equiv="refresh" content="5; URL='/?bm-verify=AAQ'"><a href="/trap">wait</a>`),
	"Anubis":     testsite.HTML(`<html><head><script id="anubis_challenge" type="application/json">{}</script>`),
}

func TestAnOutageOfFifteenSecondsLosesNoPage(t *testing.T) {
	for name, trouble := range map[string]http.HandlerFunc{
		"502": status(502), "522": status(522), "500": status(500), "503": status(503), "403": status(403), "501": status(501),
		"reset": testsite.Reset, "challenge": challenges["AWS"],
	} {
		for _, parallel := range []int{1, 4} {
			if parallel > 1 && name != "502" && name != "403" {
				continue
			}
			t.Run(name, func(t *testing.T) {
				withEachClient(t, during(2*second, 17*second, trouble), func(r *run) {
					r.read(pages(200), limits.WithParallel(parallel))
					r.wantDelivered(pages(200))
					atMost(r, "requests while down", len(r.between(2*second, 17*second)), 12)
					back := 17 * second // after probes 1, 2, 4 and 8 s apart
					if name == "503" {
						back = 22 * second // after holds of 5 and 15 s
					}
					within(r, "the next page", r.firstPageAfter(17*second), back+70*ms, back+300*ms)
					atMost(r, "early", r.Arrivals().Early(50*ms), 0)
					if banned := name == "403" || name == "challenge"; banned {
						atMost(r, "early at half the rate", r.between(20*second, forGood).Early(100*ms), 0)
						within(r, "the gap at half the rate", slices.Max(r.between(20*second, forGood).Gaps()), 100*ms, 100*ms)
					} else if name != "503" {
						within(r, "the last gap", slices.Min(r.between(20*second, forGood).Gaps()), 50*ms, 50*ms)
					}
				})
			})
		}
	}
}

func TestRefusedConnectionsForFifteenSecondsLoseNoPage(t *testing.T) {
	withEachClient(t, during(2*second, 17*second, testsite.Reset), func(r *run) {
		r.closedPort = func() bool { return r.elapsed() >= 2*second && r.elapsed() < 17*second }
		r.read(pages(200))
		r.wantDelivered(pages(200))
		within(r, "the next page", r.firstPageAfter(17*second), 17100*ms, 17300*ms)
		atMost(r, "tries while down", r.refused+len(r.between(2*second, 17*second)), 12)
	})
}

func TestAHostThatStaysSickIsGivenUpOn(t *testing.T) {
	cases := map[string]struct {
		trouble http.HandlerFunc
		reason  string
	}{"502": {status(502), "gave-up"}, "503": {status(503), "gave-up"}, "403": {status(403), "blocked"}}
	for _, name := range []string{"AWS", "Cloudflare", "with 503", "Anubis"} {
		c := cases["502"]
		c.trouble, c.reason = challenges[name], "challenge"
		cases[name] = c
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			withEachClient(t, during(2*second+ms, forGood, c.trouble), func(r *run) {
				r.read(pages(200))
				r.wantDelivered(pages(40))
				r.wantFailed(pages(200)[40:], c.reason)
				atMost(r, "requests in the first 100 s", len(r.between(2*second+ms, 102*second)), 12)
				patience := limits.DefaultGiveUpAfter
				if r.blocks() {
					patience = 3 * time.Minute
				}
				within(r, "the patience", r.elapsed()-2*second, patience, patience+second)
			})
		})
	}
}

func TestGiveUpAfterSetsThePatienceOfEveryClient(t *testing.T) {
	withEachClient(t, during(2*second, 10*time.Minute, status(502)), func(r *run) {
		r.read(pages(200), limits.WithGiveUpAfter(11*time.Minute))
		r.wantDelivered(pages(200))
		within(r, "the longest wait between probes", slices.Max(r.Arrivals().Gaps()), time.Minute, time.Minute)
	})
}

func TestWithoutTransientRetriesAFailureComesBackAtOnce(t *testing.T) {
	withEachClient(t, during(2*second+ms, forGood, status(502)), func(r *run) {
		r.read(pages(200), limits.WithTransientRetries(0))
		atMost(r, "requests", len(r.Arrivals().Pages()), 200)
		within(r, "time", r.elapsed(), 10*second, 11*second)
		atMost(r, "failures without a status", 502-r.failed[home+"199"].status, 0)
	})
}

func TestAServerErrorOnRobotsTxtIsWaitedOutForAMinute(t *testing.T) {
	withEachClient(t, during(0, 15*second, status(502)), func(r *run) {
		r.read(pages(200))
		r.wantDelivered(pages(200))
		within(r, "the first page", r.firstPageAfter(0), 15500*ms, 16*second)
		atMost(r, "requests while down", len(r.between(0, 15*second)), 12)
	})
	withEachClient(t, during(0, forGood, status(502)), func(r *run) {
		r.read(pages(200))
		r.wantFailed(pages(200), "robots-unreachable")
		within(r, "time", r.elapsed(), time.Minute, time.Minute+second)
	})
}

func TestEveryChallengeFailsItsPage(t *testing.T) {
	for name, challenge := range challenges {
		t.Run(name, func(t *testing.T) {
			withEachClient(t, broken(map[string]http.HandlerFunc{home + "1": challenge}), func(r *run) {
				r.read(pages(2))
				r.wantDelivered(pages(1))
				r.wantFailed(pages(2)[1:], "challenge")
				atMost(r, "requests for its link", len(r.Arrivals().Path("/trap")), 0)
			})
		})
	}
}

func TestAChallengedRobotsTxtIsUnreachable(t *testing.T) {
	for name, challenge := range challenges {
		t.Run(name, func(t *testing.T) {
			withEachClient(t, broken(map[string]http.HandlerFunc{home + "robots.txt": challenge}), func(r *run) {
				r.read(pages(5))
				r.wantFailed(pages(5), "robots-unreachable")
				atMost(r, "page requests", len(r.Arrivals().Pages()), 0)
			})
		})
	}
}

func TestAHostThatNeverGaveAPageIsNotWaitedFor(t *testing.T) {
	t.Run("closed port", func(t *testing.T) {
		withEachClient(t, broken(nil), func(r *run) {
			r.closedPort = func() bool { return true }
			r.read(pages(200))
			r.wantFailed(pages(200), "robots-unreachable")
			within(r, "time", r.elapsed(), 1500*ms, 2*second)
		})
	})
	t.Run("a few pages' own 500", func(t *testing.T) {
		withEachClient(t, func(*run) http.Handler { return testsite.Routes{"*": status(500)} }, func(r *run) {
			r.read(pages(3))
			for _, page := range pages(3) {
				if got := r.failed[page].status; got != 500 {
					r.Errorf("%s ended with status %d", page, got)
				}
			}
			within(r, "requests", len(r.Arrivals().Pages()), 9, 9)
			within(r, "time", r.elapsed(), 450*ms, 500*ms)
		})
	})
}

func TestAnyErrorWithARetryAfterIsAThrottle(t *testing.T) {
	for _, code := range []int{403, 404, 500, 502} {
		for _, from := range []time.Duration{0, 2 * second} { // the first meets robots.txt
			withEachClient(t, during(from, from+second, status(code, "Retry-After", "6")), func(r *run) {
				r.read(pages(50))
				r.wantDelivered(pages(50))
				within(r, "the next request", r.between(from+ms, forGood)[0].At.Sub(r.start)-from, 6*second, 6*second+50*ms)
				atMost(r, "requests inside the wait", len(r.between(from+ms, from+6*second)), 0)
			})
		}
	}
}

func TestTheCommandWaitsOutABanAlthoughItHasCookies(t *testing.T) {
	withEachClient(t, func(r *run) http.Handler {
		site := during(2*second, 17*second, status(403))(r)
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			w.Header().Set("Set-Cookie", "id=1")
			site.ServeHTTP(w, req)
		})
	}, func(r *run) {
		if r.read(pages(60)); r.client == "command" {
			r.wantDelivered(pages(60))
		} else { // a program may want to log in again
			within(r, "time", r.elapsed(), 3*second, 4*second)
		}
	})
}

func TestAHostThatHangsForTwoMinutesLosesNoPage(t *testing.T) {
	withEachClient(t, during(2*second, 2*time.Minute, testsite.Slow(forGood, nil)), func(r *run) {
		r.read(pages(60))
		r.wantDelivered(pages(60))
		within(r, "the next page", r.firstPageAfter(2*time.Minute), 139*second, 160*second)
		atMost(r, "requests while it hangs", len(r.between(2*second, 2*time.Minute)), 9)
	})
}
