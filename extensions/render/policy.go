package render

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// The values of Sec-Fetch-Dest, by which a request says what it is for.
const (
	forScript = "script"
	forStyle  = "style"
	forFrame  = "iframe"
	forData   = "empty"
)

// destinations has the kinds of request that can add to a page's content. No other kind is fetched.
var destinations = map[network.ResourceType]string{
	network.ResourceTypeScript: forScript, network.ResourceTypeStylesheet: forStyle, network.ResourceTypeDocument: forFrame,
	network.ResourceTypeXHR: forData, network.ResourceTypeFetch: forData,
}

func destinationOf(e *fetch.EventRequestPaused) string {
	if e.ResourceType == network.ResourceTypeOther && e.Request.Headers["Accept"] == "*/*" { // a worker's script; an icon asks for images
		return forScript
	}
	return destinations[e.ResourceType]
}

// bystanders matches the host and path of well-known analytics, advertising, bot checks and font services.
var bystanders = regexp.MustCompile(`^(?:[^/]+\.)?(?:` + strings.ReplaceAll(strings.Join(strings.Fields(`
	google-analytics.com analytics.google.com googletagmanager.com googlesyndication.com googleadservices.com doubleclick.net
	connect.facebook.net bat.bing.com clarity.ms snap.licdn.com ads-twitter.com analytics.tiktok.com mc.yandex.ru hm.baidu.com
	cdn.segment.com api.segment.io cdn.mxpnl.com api-js.mixpanel.com cdn.amplitude.com api2.amplitude.com heapanalytics.com
	static.hotjar.com script.hotjar.com edge.fullstory.com i.posthog.com plausible.io/js plausible.io/api cdn.usefathom.com
	matomo.cloud cloudflareinsights.com hs-analytics.net scorecardresearch.com quantserve.com stats.wp.com
	js-agent.newrelic.com nr-data.net ingest.sentry.io ingest.us.sentry.io browser-intake-datadoghq.com
	challenges.cloudflare.com js.hcaptcha.com google.com/recaptcha recaptcha.net captcha-delivery.com awswaf.com
	fonts.googleapis.com use.typekit.net fonts.bunny.net
	`), "|"), ".", `\.`) + `)/|/cdn-cgi/(?:challenge-platform/|rum|zaraz/)|/_vercel/(?:speed-)?insights/|/(?:matomo|piwik)\.(?:js|php)$`)

// isUseless reports whether the page's content cannot depend on req, which is then refused and never blamed.
func (t *tab) isUseless(req *http.Request) bool {
	dest := req.Header.Get("Sec-Fetch-Dest")
	return dest == "" || !urls.IsWeb(req.URL) || bystanders.MatchString(urls.Host(req.URL)+req.URL.Path) ||
		dest == forFrame && urls.Origin(req.URL) != urls.Origin(t.url) || // the page could not read it
		req.Header.Get("Accept") == "text/event-stream" || // it would never end
		strings.Contains(req.Header.Get("Sec-Purpose")+req.Header.Get("Purpose"), "prefetch") || req.Header.Get("Next-Router-Prefetch") != ""
}

var errOnlyGet = errors.New("only GET is sent; --render-allow-post (in Go, render.WithAllowPost) allows POST to an API that only reads")

// mayChangeSite reports whether req has a method that the user has not allowed. A form is never sent.
func (t *tab) mayChangeSite(req *http.Request) bool {
	allows := func(pattern *regexp.Regexp) bool { return pattern.MatchString(req.URL.String()) }
	isQuery := req.Method == http.MethodPost && req.Header.Get("Sec-Fetch-Dest") == forData && slices.ContainsFunc(t.allowPost, allows)
	return req.Method != http.MethodGet && !isQuery
}

// isPassedOn reports whether a header of the browser's goes to the site. Those that
// describe the browser do not, nor do those that would make the server take a GET for another method.
func isPassedOn(name string) bool {
	name = strings.ToLower(name)
	return !strings.HasPrefix(name, "sec-ch-") && !strings.HasPrefix(name, "sec-fetch-") && !strings.Contains(name, "method") &&
		!slices.Contains([]string{"user-agent", "accept-encoding", "upgrade-insecure-requests"}, name)
}
