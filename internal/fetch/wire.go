package fetch

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/text/inflate"
)

// wire is the last step, which each attempt takes when it has its turn. It is here
// that a request gets what may have changed while it waited.
type wire struct {
	chain Chain
	// stillAllowed, if set, can stop the attempt.
	stillAllowed func() error
}

func (w wire) RoundTrip(req *http.Request) (*http.Response, error) {
	if w.stillAllowed != nil {
		if err := w.stillAllowed(); err != nil {
			attempt.Abandon(req)
			return nil, err
		}
	}
	jar, sent := w.chain.Jar, req
	if jar != nil {
		sent = withCookies(req, jar.Cookies(cookieURL(req)))
	}
	resp, err := inflate.Transport{Base: w.chain.Transport}.RoundTrip(sent)
	if agent := sent.UserAgent(); agent != req.UserAgent() {
		req.Header.Set("User-Agent", agent) // the transport has renamed the crawler, and opt-outs go by that name
	}
	if jar != nil && err == nil && resp != nil && resp.Header["Set-Cookie"] != nil {
		jar.SetCookies(cookieURL(req), resp.Cookies()) // also those of a refusal, which its retry may need
	}
	return resp, err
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
