package crawler

import (
	"crypto/sha256"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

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

// CookieJar keeps cookies in memory, and forgets a site's oldest past its limits. Like a browser
// it sends them back byte for byte, where net/http would quote some values and drop others.
// So it works on the headers' text, and leaves to net/http's jar only which cookie goes where.
type CookieJar struct {
	jar http.CookieJar
	// fromFile holds the cookies of the user's file. A site may renew them, and they stay outside its limits.
	fromFile map[cookieID]bool

	mu    sync.Mutex
	sites map[string][]heldCookie // oldest first
	// given is a hash of the user's cookie file, which tells a refresh whether the credentials are the same.
	given []byte
}

// cookieID is what a cookie must share with another to replace it.
type cookieID struct{ name, domain, path string }

// heldCookie is what it takes to delete a cookie from the jar.
type heldCookie struct {
	cookieID
	host    string
	size    int
	expires time.Time
}

func newJar() *CookieJar {
	jar, _ := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // it never fails
	return &CookieJar{jar: jar, fromFile: map[cookieID]bool{}, sites: map[string][]heldCookie{}}
}

// ReadCookies returns a jar with the cookies of a Netscape cookie file.
func ReadCookies(file io.Reader) (*CookieJar, cookiefile.Summary, error) {
	j := newJar()
	hash := sha256.New()
	summary, err := cookiefile.Load(givenCookies{j}, io.TeeReader(file, hash))
	j.given = hash.Sum(nil)
	return j, summary, err
}

// givenCookies is the jar as the user's file is read into it.
type givenCookies struct{ *CookieJar }

func (j givenCookies) SetCookies(u *url.URL, cookies []*http.Cookie) {
	for _, cookie := range cookies {
		j.fromFile[j.put(u, cookie)] = true
	}
}

// Cookies implements http.CookieJar. It gives net/http none, since that would alter them.
func (*CookieJar) Cookies(*url.URL) []*http.Cookie { return nil }

// SetCookies implements http.CookieJar. It takes none: SetCookieLines has had them as they were sent.
func (*CookieJar) SetCookies(*url.URL, []*http.Cookie) {}

// CookieHeader returns the Cookie header for a request to u.
func (j *CookieJar) CookieHeader(u *url.URL) string {
	var pairs []string
	for _, cookie := range j.jar.Cookies(u) {
		pairs = append(pairs, strings.TrimPrefix(cookie.Name+"="+cookie.Value, "="))
	}
	return strings.Join(pairs, "; ")
}

// SetCookieLines takes the Set-Cookie headers of an answer from u.
func (j *CookieJar) SetCookieLines(u *url.URL, lines []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	site, now := progress.Scope(urls.Host(u)), time.Now()
	for _, line := range lines {
		cookie := parseSetCookie(line)
		if cookie == nil {
			continue
		}
		next := heldCookie{host: u.Host, size: len(cookie.Name) + len(cookie.Value) + len(cookie.Domain) + len(cookie.Path), expires: cookie.Expires}
		if next.size > maxCookieBytes {
			continue
		}
		if cookie.MaxAge != 0 {
			next.expires = now.Add(time.Duration(min(cookie.MaxAge, 1<<30)) * time.Second)
		}
		if next.cookieID = j.put(u, cookie); j.fromFile[next.cookieID] {
			continue
		}
		held := slices.DeleteFunc(j.sites[site], func(old heldCookie) bool { return old.cookieID == next.cookieID })
		held = slices.DeleteFunc(append(held, next), func(c heldCookie) bool { return !c.expires.IsZero() && !c.expires.After(now) })
		for ; len(held) > maxCookies || sizeOf(held) > maxCookieBytes; held = held[1:] {
			old := held[0]
			j.jar.SetCookies(&url.URL{Scheme: "https", Host: old.host}, []*http.Cookie{{Name: old.name, Domain: old.domain, Path: old.path, MaxAge: -1}})
		}
		j.sites[site] = held
	}
}

// put hands a cookie to net/http's jar, which keeps its name and value as they are.
func (j *CookieJar) put(u *url.URL, given *http.Cookie) cookieID {
	cookie := *given
	if plain, err := url.PathUnescape(cookie.Path); err == nil {
		cookie.Path = plain // the jar compares it with a URL's unescaped path
	}
	if !path.IsAbs(cookie.Path) {
		cookie.Path = defaultCookiePath(u.Path)
	}
	j.jar.SetCookies(u, []*http.Cookie{&cookie})
	id := cookieID{cookie.Name, strings.ToLower(strings.TrimPrefix(cookie.Domain, ".")), cookie.Path}
	if id.domain == "" {
		id.domain = urls.Host(u)
	}
	return id
}

// parseSetCookie takes the name and value as a browser does, and has net/http read the attributes. It may return nil.
func parseSetCookie(line string) *http.Cookie {
	pair, attributes, _ := strings.Cut(line, ";")
	name, value, hasName := strings.Cut(pair, "=")
	if !hasName {
		name, value = "", pair
	}
	cookie, err := http.ParseSetCookie("name=value;" + attributes)
	if err != nil {
		return nil
	}
	cookie.Name, cookie.Value = strings.Trim(name, " \t"), strings.Trim(value, " \t")
	if !cookiefile.Sendable(cookie) {
		return nil
	}
	return cookie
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
