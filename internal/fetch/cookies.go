package fetch

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/collycrawl/collycrawl/internal/fetch/retry"
)

// verbatimJar is a jar that works on the headers' text, to keep the cookies that net/http would alter or drop.
type verbatimJar interface {
	CookieHeader(*url.URL) string
	SetCookieLines(*url.URL, []string)
}

// addCookies reads the jar only now, since its cookies may have changed while the request waited.
func addCookies(h *hop, req *http.Request, next rest) (*http.Response, error) {
	if h.Jar == nil || retry.MarksOf(req.Context()).Probe {
		return next.RoundTrip(req)
	}
	if jar, ok := h.Jar.(verbatimJar); ok {
		return addVerbatimCookies(jar, req, next)
	}
	resp, err := next.RoundTrip(withCookies(req, h.Jar.Cookies(cookieURL(req))))
	if err == nil && resp != nil && resp.Header["Set-Cookie"] != nil {
		h.Jar.SetCookies(cookieURL(req), resp.Cookies()) // also those of a refusal, which its retry may need
	}
	return resp, err
}

func addVerbatimCookies(jar verbatimJar, req *http.Request, next rest) (*http.Response, error) {
	if cookies := jar.CookieHeader(cookieURL(req)); cookies != "" {
		req = req.Clone(req.Context())
		req.Header.Set("Cookie", strings.Join(append(req.Header["Cookie"], cookies), "; "))
	}
	resp, err := next.RoundTrip(req)
	if err == nil && resp != nil {
		jar.SetCookieLines(cookieURL(req), resp.Header["Set-Cookie"])
	}
	return resp, err
}

// heldCookies returns the cookies that a jar of either kind has for u.
func heldCookies(jar http.CookieJar, u *url.URL) (held []*http.Cookie) {
	verbatim, ok := jar.(verbatimJar)
	if !ok {
		return jar.Cookies(u)
	}
	for pair := range strings.SplitSeq(verbatim.CookieHeader(u), "; ") {
		name, value, _ := strings.Cut(pair, "=")
		held = append(held, &http.Cookie{Name: name, Value: value})
	}
	return held
}

// cookieURL goes by the Host header, as net/http does.
func cookieURL(req *http.Request) *url.URL {
	u := *req.URL
	u.Host = cmp.Or(req.Host, u.Host)
	return &u
}

func withCookies(req *http.Request, cookies []*http.Cookie) *http.Request {
	if len(cookies) == 0 {
		return req
	}
	own, sent := req.Cookies(), req.Clone(req.Context())
	for _, cookie := range cookies {
		if !slices.ContainsFunc(own, func(c *http.Cookie) bool { return c.Name == cookie.Name && c.Value == cookie.Value }) {
			sent.AddCookie(cookie)
		}
	}
	return sent
}

// WithoutJarCookies returns req less the cookies that an http.Client has just added from
// c.Jar. They would be stale by the time that it leaves. The user's own stay.
func (c Chain) WithoutJarCookies(req *http.Request) *http.Request {
	if c.Jar == nil || req.Header["Cookie"] == nil {
		return req
	}
	pairs := strings.Split(req.Header.Get("Cookie"), "; ")
	for _, cookie := range slices.Backward(c.Jar.Cookies(cookieURL(req))) {
		for i, pair := range slices.Backward(pairs) {
			if strings.HasPrefix(pair, cookie.Name+"=") {
				pairs = slices.Delete(pairs, i, i+1)
				break
			}
		}
	}
	bare := *req
	bare.Header = req.Header.Clone()
	bare.Header["Cookie"][0] = strings.Join(pairs, "; ")
	if len(pairs) == 0 {
		bare.Header.Del("Cookie")
	}
	return &bare
}
