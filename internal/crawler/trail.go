package crawler

import (
	"context"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"

	"golang.org/x/net/publicsuffix"

	"github.com/collycrawl/collycrawl/internal/base/urls"
)

// trail is the way from a URL through its redirects.
type trail struct {
	at         *url.URL
	passed     []string
	leftOrigin bool
	// redirectStatus is that of the latest redirect.
	redirectStatus int
	// jar lasts for this trail only: some sites redirect until a cookie comes back.
	jar *cookiejar.Jar
}

// fetch requests the URL that the trail has reached.
func (t *trail) fetch(ctx context.Context, f *fetcher) (response, error) {
	req := http.Request{Header: f.header(t.at, t.leftOrigin)}
	if t.jar != nil {
		for _, cookie := range t.jar.Cookies(t.at) {
			req.AddCookie(cookie)
		}
	}
	return f.get(ctx, t.at, req.Header)
}

// follow moves on to where a redirect points.
func (t *trail) follow(redirect *response) error {
	if len(t.passed) >= maxRedirects {
		return fmt.Errorf("more than %d redirects", maxRedirects)
	}
	target, err := urls.Resolve(t.at.String(), redirect.location())
	if err != nil {
		return fmt.Errorf("the redirect's target: %w", err)
	}
	target.User = nil
	if cookies := (&http.Response{Header: redirect.header}).Cookies(); len(cookies) > 0 {
		if t.jar == nil {
			t.jar, _ = cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // it never fails
		}
		t.jar.SetCookies(t.at, cookies)
	}
	t.leftOrigin = t.leftOrigin || urls.Origin(target) != urls.Origin(t.at)
	t.passed, t.at, t.redirectStatus = append(t.passed, t.at.String()), target, redirect.status
	return nil
}
