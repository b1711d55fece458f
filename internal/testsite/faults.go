package testsite

import (
	"net/http"
	"strings"
)

// Faults returns a site, at the origin own, with every kind of reference both broken and sound, and the site at
// other that it links to. more are further links on its home page. want gives, for each target that is not
// ok, its result and reason.
func Faults(own, other string, more ...string) (ownRoutes, otherRoutes Routes, want map[string]string) {
	home := `<!doctype html><head>
<link rel=canonical href=/no/canonical><link rel=alternate hreflang=de href=/no/alternate><link rel=stylesheet href=/no/style.css>
<link rel=stylesheet href=/css/site.css><link rel=preconnect href=OTHER/no/preconnect><link rel=dns-prefetch href=OTHER/no/dns>
<meta property=og:image content=OWN/no/og.png><meta name=twitter:image content=OWN/no/twitter.png>
<script src=/no/script.js></script><style>p { background: url("/no/inline.png") }</style></head>
<body><h1 id=title>Home</h1><p style="background: url(/no/attribute.png)">
<a href=/no/link>A dead <b>link</b></a> <a rel=nofollow href=/no/nofollow>nofollow</a> <a href=/gone>gone</a> <a href=/error>error</a>
<img src=/no/image.png srcset="/fine.png 1x, /no/srcset.png 2x"><iframe src=/no/frame></iframe>
<video src=/no/video.mp4 poster=/no/poster.png><track src=/no/track.vtt></video><audio><source src=/no/audio.ogg></audio>
<a href=/loop>loop</a> <a href=/to-nothing>moved away</a> <a href="http://[bad">unparsed</a>
<a href=#nowhere>here</a> <a href=/article#nowhere>there</a> <a href=OTHER/page#nowhere>far</a> <a href=OTHER/no/page>far and dead</a>
<a href=/private/page>robots</a> <a href=OTHER/login-first>401</a> <a href=OTHER/forbidden>403</a> <a href=OTHER/members>members</a>
<a href=OTHER/challenge>bot check</a>
<a href=#title>a</a> <a href=#>a</a> <a href=#top>a</a> <a href="/article#:~:text=words">a</a> <a href=/article#/route>a</a> <a href=/article#!route>a</a>
<a href=/article#caf%C3%A9>a</a> <a href=/article#old-style>a</a> <a href=/moved#old-style>a</a> <a href=OTHER/page#part>a</a> <a href=/manual.pdf#page=3>a</a>
<a href=mailto:me@example.com>a</a> <a href=tel:123>a</a> <a href="javascript:void(0)">a</a> <a href=/cdn-cgi/l/email-protection#abc>a</a>
<a href=/large>a</a> <a href=/noai>a</a> <a href=OTHER/no-head>a</a> <a href=OTHER/busy>a</a>
<!-- <a href=/no/comment>a</a> --><pre>&lt;a href=/no/example&gt;</pre>`
	for _, link := range more {
		home += `<a href="` + link + `">more</a>`
	}
	inFull := strings.NewReplacer("OWN", own, "OTHER", other).Replace
	css := func(text string) http.HandlerFunc { return Reply(http.StatusOK, text, "Content-Type", "text/css") }
	ownRoutes = Routes{
		"*": http.NotFound, "/": HTML(inFull(home)), "/robots.txt": Text("User-agent: *\nDisallow: /private/\nSitemap: " + own + "/sitemap.xml"),
		"/sitemap.xml": Sitemap(own+"/", own+"/no/listed", own+"/orphan"), "/orphan": Page("/no/from-orphan"),
		"/css/site.css": css(`@import "more.css"; /* url(/no/css-comment) */ a { background: url(../no/css.png), url(data:image/png;base64,AA==) }`),
		"/css/more.css": css(`@import url('/no/import.css');`), "/fine.png": Reply(http.StatusOK, "png", "Content-Type", "image/png"),
		"/gone": Reply(http.StatusGone, ""), "/error": Reply(http.StatusInternalServerError, ""),
		"/loop": Redirect("/loop"), "/to-nothing": Redirect("/no/target"), "/moved": Reply(http.StatusMovedPermanently, "", "Location", "/article"),
		"/article":    HTML(`<meta charset=utf-8><h1 id=café>words</h1><a name=old-style></a><a href=/no/link>The same link</a><a href=/no/link#part>Its part</a>`),
		"/manual.pdf": Reply(http.StatusOK, "%PDF-1.7", "Content-Type", "application/pdf"),
		"/large":      HTML(strings.Repeat("<p>"+strings.Repeat("words ", 1<<10), 2<<10) + `<a href=/no/from-large>last</a>`),
		"/noai":       HTML(`<meta name=robots content="noai, nofollow"><a href=/no/from-noai>a</a>`, "X-Robots-Tag", "noai"),
	}
	otherRoutes = Routes{
		"*": http.NotFound, "/page": HTML(`<p id=part><a href=/no/uncrawled>a</a>`), "/login-first": Reply(http.StatusUnauthorized, ""),
		"/forbidden": Reply(http.StatusForbidden, ""), "/members": Redirect("/login?next=/members"), "/login": Page(),
		"/challenge": Reply(http.StatusForbidden, "", "Cf-Mitigated", "challenge"), "/busy": InTurn(Throttle("1"), Page()),
		"/no-head": func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodHead {
				w.WriteHeader(http.StatusNotFound)
			}
		},
	}
	want = map[string]string{
		own + "/error": "broken server-error", own + "/loop": "broken bad-redirect", "http://[bad": "broken invalid-url",
		own + "/#nowhere": "broken missing-fragment", own + "/article#nowhere": "broken missing-fragment", other + "/page#nowhere": "broken missing-fragment",
		own + "/no/link#part": "broken not-found", own + "/gone": "broken not-found", own + "/to-nothing": "broken not-found", other + "/no/page": "broken not-found",
		own + "/private/page": "unchecked robots", other + "/login-first": "unchecked login", other + "/members": "unchecked login",
		other + "/forbidden": "unchecked forbidden", other + "/challenge": "unchecked challenge",
	}
	for name := range strings.FieldsSeq(`canonical alternate style.css og.png twitter.png script.js inline.png attribute.png link nofollow image.png
		srcset.png frame video.mp4 poster.png track.vtt audio.ogg listed from-orphan css.png import.css from-large from-noai`) {
		want[own+"/no/"+name] = "broken not-found"
	}
	return ownRoutes, otherRoutes, want
}
