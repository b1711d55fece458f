package crawler

import (
	"crypto/sha256"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"path"
	"slices"
	"sync"

	"golang.org/x/net/publicsuffix"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/cookiefile"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// The limits on the cookies of one registrable domain. Servers refuse a header of much more than this.
const (
	maxCookies     = 50
	maxCookieBytes = 7 << 10
)

// CookieJar keeps cookies in memory, and forgets a site's oldest past its limits.
type CookieJar struct {
	jar   http.CookieJar
	mu    sync.Mutex
	sites map[string][]heldCookie // oldest first
	// given is a hash of the user's cookie file, which tells a refresh whether the credentials are the same.
	given []byte
}

// heldCookie is what it takes to delete a cookie from the jar.
type heldCookie struct {
	host, name, domain, path string
	size                     int
}

func newJar() *CookieJar {
	jar, _ := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // it never fails
	return &CookieJar{jar: jar, sites: map[string][]heldCookie{}}
}

// ReadCookies returns a jar with the cookies of a Netscape cookie file. The limits
// are for what sites send, so these cookies do not count towards them.
func ReadCookies(file io.Reader) (*CookieJar, cookiefile.Summary, error) {
	j := newJar()
	hash := sha256.New()
	summary, err := cookiefile.Load(j.jar, io.TeeReader(file, hash))
	j.given = hash.Sum(nil)
	return j, summary, err
}

// Cookies implements http.CookieJar.
func (j *CookieJar) Cookies(u *url.URL) []*http.Cookie { return j.jar.Cookies(u) }

// SetCookies implements http.CookieJar.
func (j *CookieJar) SetCookies(u *url.URL, cookies []*http.Cookie) {
	j.mu.Lock()
	defer j.mu.Unlock()
	site := progress.Scope(urls.Host(u))
	for _, cookie := range cookies {
		next := heldCookie{u.Host, cookie.Name, cookie.Domain, cookie.Path, 0}
		if !path.IsAbs(next.path) {
			next.path = defaultCookiePath(u.Path)
		}
		next.size = len(next.name) + len(cookie.Value) + len(next.domain) + len(next.path)
		if next.size > maxCookieBytes {
			continue
		}
		held := append(slices.DeleteFunc(j.sites[site], next.replaces), next)
		j.jar.SetCookies(u, []*http.Cookie{cookie})
		for ; len(held) > maxCookies || sizeOf(held) > maxCookieBytes; held = held[1:] {
			old := held[0]
			j.jar.SetCookies(&url.URL{Scheme: "https", Host: old.host}, []*http.Cookie{{Name: old.name, Domain: old.domain, Path: old.path, MaxAge: -1}})
		}
		j.sites[site] = held
	}
}

func (c heldCookie) replaces(old heldCookie) bool {
	return c.name == old.name && c.path == old.path && c.domain == old.domain && (c.domain != "" || c.host == old.host)
}

// defaultCookiePath is that of RFC 6265, section 5.1.4.
func defaultCookiePath(page string) string {
	if folder, _ := path.Split(page); len(folder) > 1 {
		return folder[:len(folder)-1]
	}
	return "/"
}

func sizeOf(held []heldCookie) (size int) {
	for _, cookie := range held {
		size += cookie.size
	}
	return size
}
