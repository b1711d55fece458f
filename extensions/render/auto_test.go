package render_test

import (
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/extensions/render"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

var article = "<p>" + strings.Repeat("Words that the server sent. ", 20) + "</p>"

func TestIsShell(t *testing.T) {
	const bundle = `<script src="/app.js"></script>`
	for page, want := range map[string]bool{
		`<title>App</title><div id="root"></div>` + bundle:                                true,
		`<app-root></app-root>` + article + `<script type=module src=a.js></script>`:      true,
		`<nav><div>` + article + `</div></nav><p>Loading…</p><footer>x</footer>` + bundle: true,
		`<div role=navigation><div>a</div>` + article + `</div>` + bundle:                 true,
		`<h1>Shop</h1><ul id="products"> </ul>` + bundle:                                  true,
		`<h1>Shop</h1><div id="products">Loading...</div>` + bundle:                       true,
		`<h1>Shop</h1><noscript>Please enable JavaScript.</noscript>` + bundle:            true,
		`<div id="root"></div>`: false,
		`<div id="root"></div><script type="application/ld+json">{}</script>`:                false,
		`<img src=a.png><script src="https://www.googletagmanager.com/gtag/js"></script>`:    false,
		`<h1>Contact</h1><p>Write to us.</p>` + bundle:                                       false,
		`<div id="root"><h1>服务器发送的文字</h1></div>` + bundle:                                    false,
		article + `<div id="comments"></div><noscript>Enable JavaScript</noscript>` + bundle: false,
		article + article + article + `<div id="app"></div>` + bundle:                        false,
	} {
		if got := render.IsShell([]byte(page)); got != want {
			t.Errorf("IsShell is %v for %.200s", got, page)
		}
	}
}

func TestAutoStartsNoBrowserForAStaticSite(t *testing.T) {
	browser := ownBrowser(t, render.WithAuto())
	s := serve(t, testsite.Routes{"*": testsite.HTML(`<div id=root>Our opening hours</div><script src=/menu.js></script>`)})
	newReader(t, browser).want(t, s.URL+"/", "Our opening hours")
	if s.wantPaths(t, "/"); browser.PID() != 0 {
		t.Error("a browser was started")
	}
}

func TestAutoLearnsWhichTemplatesNeedRendering(t *testing.T) {
	const filled, decorated = `<script src=/fill.js></script>`, `<script src=/decorate.js></script>`
	s := serve(t, testsite.Routes{
		"/fill.js": script(`root.textContent = "filled"`), "/decorate.js": script(``),
		"/shell":  testsite.HTML(`<div id=root></div>` + filled),
		"/teaser": testsite.HTML(`<div id=root>A teaser</div>` + filled),
		"*":       testsite.HTML(article + `<div id=app></div>` + decorated),
	})
	r := newReader(t, sharedBrowser(t, render.WithAuto()))
	r.want(t, s.URL+"/teaser", "A teaser")
	r.want(t, s.URL+"/shell", "filled")
	r.want(t, s.URL+"/teaser", "filled")

	rendered := 0
	for _, page := range testsite.Numbered(s.URL+"/static/", 6) {
		if must(t, r.Visit(page)); strings.Contains(string(r.last.Body), `<meta charset="utf-8">`) {
			rendered++
		}
	}
	if rendered != 3 {
		t.Errorf("%d static pages were rendered, want the first 3", rendered)
	}
}
