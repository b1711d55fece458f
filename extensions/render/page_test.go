package render_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/render"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestAPageIsReadWhenItIsDone(t *testing.T) {
	for name, c := range map[string]struct {
		page http.HandlerFunc
		want string
	}{
		"after a chain of requests and a redirect": {app(`show("soon"); fetch("/slow").then(() => import("/module.js")).then((m) => load(m.next))`), "data"},
		"after a timer":                    {app(`show("soon"); setTimeout(show, 600, "late")`), "late"},
		"after dialogs":                    {app(`alert("a"); show(confirm("b") + " " + prompt("c"))`), "false null"},
		"after a synchronous request":      {app(`const x = new XMLHttpRequest(); x.open("GET", "/data", false); x.send(); show(x.responseText)`), "data"},
		"after animation frames":           {app(`show("soon"); let n = 0; const step = () => { show(++n + " frames"); n < 30 && requestAnimationFrame(step) }; step()`), "30 frames"},
		"after edits that keep its length": {app(`show("0"); let n = 0; const id = setInterval(() => { show(++n); n == 9 && clearInterval(id) }, 40)`), "9"},
		"once it is in view":               {app(`show("soon"); new IntersectionObserver(([e]) => e.isIntersecting && show(document.visibilityState + " " + innerWidth)).observe(root)`), "visible 1280"},
		"with its shadow roots": {app(`show("<p>slotted</p><i slot=none>unseen</i>");
			root.attachShadow({ mode: "open" }).innerHTML = "outer <slot></slot> <span></span>";
			root.shadowRoot.querySelector("span").attachShadow({ mode: "open" }).innerHTML = "inner"`), "outer slotted inner"},
		"in its own charset": {
			testsite.Reply(http.StatusOK, "<meta charset=latin1><div id=root>caf\xe9</div><script>root.append(' \\u20ac')</script>", "Content-Type", "text/html"), "café €"},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, testsite.Routes{
				"/": c.page, "/slow": testsite.Slow(300*time.Millisecond, testsite.Text("")),
				"/module.js": script(`export const next = "/moved"`), "/moved": testsite.Redirect("/data"), "/data": testsite.Text("data"),
			})
			newReader(t, sharedBrowser(t)).want(t, s.URL+"/", c.want)
		})
	}
}

func TestAPageThatPollsIsReadAsItStands(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		most   int
	}{
		"one URL without a pause":  {`const poll = () => fetch("/poll").then((r) => r.text()).then(poll); poll()`, 5},
		"new URLs without a pause": {`const poll = () => fetch("/poll?" + Math.random()).then((r) => r.text()).then(poll); poll()`, 30},
		"new URLs on a timer":      {`setInterval(() => fetch("/poll?" + Math.random()), 40)`, 70},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, testsite.Routes{"/": app(`show("news");` + c.script)})
			newReader(t, sharedBrowser(t)).want(t, s.URL+"/", "news")
			if polls := len(s.Arrivals().Pages()) - 1; polls > c.most {
				t.Errorf("the site was polled %d times, want at most %d", polls, c.most)
			}
		})
	}
}

func TestWaitingForATurnCountsAgainstNoLimit(t *testing.T) {
	s := serve(t, testsite.Routes{
		"/":     app(`setTimeout(() => root.textContent || show("gave up"), 1500); load("/data", { signal: AbortSignal.timeout(1500) })`),
		"/data": testsite.InTurn(testsite.Throttle("3"), testsite.Text("data")),
	})
	newReader(t, sharedBrowser(t, render.WithTimeout(1400*time.Millisecond))).want(t, s.URL+"/", "data")
	if inside := s.Arrivals().InsideHold(3 * time.Second); inside > 0 {
		t.Errorf("%d requests came during the hold", inside)
	}
}

func TestWaitForOverridesRest(t *testing.T) {
	s := serve(t, testsite.Routes{
		"/":      app(`show("soon"); let n = 0; setInterval(() => ++n == 3 && show("<p class=done>late</p>"), 200)`),
		"/never": app(`show("other")`),
	})
	newReader(t, sharedBrowser(t, render.WithWaitFor("p.done"))).want(t, s.URL+"/", "late")
	_ = newReader(t, sharedBrowser(t, render.WithWaitFor("p.done"), render.WithTimeout(time.Second))).wantFailure(t, s.URL+"/never", `"p.done"`)
}

func TestAScriptsRedirectIsARedirect(t *testing.T) {
	s := serve(t, testsite.Routes{
		"/robots.txt": testsite.Text("User-agent: *\nDisallow: /private"),
		"/old":        app(`location.replace("/new")`), "/new": app(`show("new")`),
		"/sneak":   app(`location = "/private"`),
		"/check":   app(`document.cookie = "passed=1"; location.reload()`),
		"/renamed": app(`history.replaceState(null, "", "/docs/start"); show("<a href=next>next</a>")`),
	})
	r := newReader(t, sharedBrowser(t))
	if r.want(t, s.URL+"/old", "new"); r.last.Request.URL.Path != "/new" {
		t.Errorf("the page's URL is %v", r.last.Request.URL)
	}
	if err := r.Visit(s.URL + "/sneak"); !errors.Is(err, colly.ErrRobotsTxtBlocked) {
		t.Errorf("a redirect to what robots.txt refuses gave %v", err)
	}
	_ = r.wantFailure(t, s.URL+"/check", "never reloaded")
	var link string
	r.OnHTML("a", func(e *colly.HTMLElement) { link = e.Request.AbsoluteURL(e.Attr("href")) })
	if r.want(t, s.URL+"/renamed", "next"); link != s.URL+"/docs/next" {
		t.Errorf("the link leads to %s", link)
	}
	s.wantPaths(t, "/old", "/new", "/sneak", "/check", "/renamed")
}

func TestAPageThatStaysEmptyNamesTheRequest(t *testing.T) {
	s := serve(t, testsite.Routes{
		"/robots.txt": testsite.Text("User-agent: *\nDisallow: /private"),
		"/refused":    app(`show("<nav>Home About</nav>Loading…"); load("/private/data")`),
		"/missing":    app(`fetch("/gone").then(() => show("Something went wrong"))`), "/gone": http.NotFound,
		"/full": app(`show("content"); load("/private/data")`),
	})
	r := newReader(t, sharedBrowser(t))
	if err := r.wantFailure(t, s.URL+"/refused", "GET "+s.URL+"/private/data", "robots.txt line 2"); extensions.Retryable(err) {
		t.Error("a refusal is called retryable")
	}
	_ = r.wantFailure(t, s.URL+"/missing", "/gone: 404")
	r.want(t, s.URL+"/full", "content")
}

func TestOptOutsThatOnlyRenderingShows(t *testing.T) {
	s := serve(t, testsite.Routes{
		"/meta": app(`show("text"); document.head.insertAdjacentHTML("beforeend", "<meta name=robots content=noai>")`),
		"/data": app(`load("/api")`), "/api": testsite.Reply(http.StatusOK, "text", "X-Robots-Tag", "noai"),
	})
	r := newReader(t, sharedBrowser(t))
	for path, evidence := range map[string]string{"/meta": "noai in a meta tag", "/data": "header for " + s.URL + "/api"} {
		skip, ok := errors.AsType[*extensions.SkipError](r.Visit(s.URL + path))
		if !ok || !strings.Contains(skip.Evidence, evidence) || r.text != "" {
			t.Errorf("%s has the text %q and the skip %v", path, r.text, skip)
		}
	}
}

func TestABadPageCostsOnlyItself(t *testing.T) {
	for name, c := range map[string]struct {
		script, want string
		limit        time.Duration
	}{
		"an endless loop": {`for (;;);`, "still running", 500 * time.Millisecond},
		"a crash":         {`const hoard = []; for (;;) hoard.push(new Array(1e7).fill(0.5))`, "crashed", time.Minute},
		"many requests":   {`for (let i = 0; i < 501; i++) fetch("/item/" + i)`, "more than 500 requests", time.Minute},
		"a huge page":     {`root.hidden = true; root.title = "x".repeat(34e6)`, "million characters", time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, testsite.Routes{"/bad": app(`show("text");` + c.script), "/good": app(`show("good")`)})
			_ = newReader(t, sharedBrowser(t, render.WithTimeout(c.limit))).wantFailure(t, s.URL+"/bad", c.want)
			newReader(t, sharedBrowser(t)).want(t, s.URL+"/good", "good")
		})
	}
}

func TestPagesShareNoStorage(t *testing.T) {
	s := serve(t, testsite.Routes{"*": app(`show(localStorage.seen ?? navigator.userAgent); localStorage.seen = "seen"`)})
	r := newReader(t, sharedBrowser(t))
	r.want(t, s.URL+"/a", agent)
	r.want(t, s.URL+"/b", agent)
}

func TestALongPollLeavesThePageAsItStands(t *testing.T) {
	s := serve(t, testsite.Routes{"/": app(`show("news"); load("/poll")`), "/poll": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }})
	newReader(t, sharedBrowser(t, render.WithTimeout(2*time.Second))).want(t, s.URL+"/", "news")
}

func TestAPageMayLoadOnlySoManyBytes(t *testing.T) {
	s := serve(t, testsite.Routes{"/": app(`show("text"); fetch("/large")`), "/large": testsite.Text(strings.Repeat("x", 65<<20))})
	_ = newReader(t, sharedBrowser(t), extensions.WithMaxPageSize(80<<20)).wantFailure(t, s.URL+"/", "more than 64 MiB")
}

func TestPagesBeyondTheTabsWait(t *testing.T) {
	slow := testsite.Slow(400*time.Millisecond, testsite.Text("data"))
	s := serve(t, testsite.Routes{"*": app(`load("/data")`), "/data": slow})
	c := colly.NewCollector(colly.Async())
	crawl, err := extensions.Polite(c, extensions.WithRenderer(ownBrowser(t, render.WithTabs(1))), extensions.WithUnpacedLoopback(), extensions.WithParallel(4))
	must(t, err)
	for _, path := range testsite.Numbered("/", 3) {
		must(t, c.Visit(s.URL+path))
	}
	c.Wait()
	if data := s.Arrivals().Path("/data"); crawl.Stats().Read != 3 || len(data) != 3 || slices.Min(data.Gaps()) < 400*time.Millisecond {
		t.Errorf("%d pages were read, and asked for their data with the gaps %v", crawl.Stats().Read, data.Gaps())
	}
}
