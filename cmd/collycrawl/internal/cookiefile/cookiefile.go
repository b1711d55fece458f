// Package cookiefile reads the Netscape cookie file that curl, wget and browsers'
// exporters write. No error quotes the file, whose values are secrets.
package cookiefile

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/collycrawl/collycrawl/internal/text/textenc"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// maxLine is far above the 4 KB that browsers allow a cookie.
const maxLine = 1 << 20

// ErrJSON reports the other format that browsers' exporters offer.
var ErrJSON = errors.New("this is JSON; export the cookies again in Netscape (cookies.txt) format")

// ErrNoCookies reports a file that is empty but for comments, as a failed export leaves.
var ErrNoCookies = errors.New("the file holds no cookies")

// A Summary says what became of a file's cookies.
type Summary struct {
	// Loaded counts the cookies that were given to the jar.
	Loaded int
	// Expired counts those left out because their time has passed.
	Expired int
	// Skipped names the cookies that no header can hold. They do not stop the rest.
	Skipped []error
}

// Load reads a cookie file into jar, each cookie with its own domain, host-only
// flag, path, secure flag and expiry. A value keeps its quotes. After an error the jar is unchanged. The error
// names a line, or is ErrNoCookies.
func Load(jar http.CookieJar, r io.Reader) (summary Summary, err error) {
	var usable []entry
	for lines := textenc.NewLineReader(textenc.NewReader(r), maxLine); ; {
		e, err := nextEntry(lines)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return Summary{}, fmt.Errorf("line %d: %w", lines.Number, err)
		}
		if expires := e.cookie.Expires; !expires.IsZero() && !expires.After(time.Now()) {
			summary.Expired++
		} else if !Sendable(e.cookie) {
			summary.Skipped = append(summary.Skipped, fmt.Errorf("line %d: the cookie has a semicolon or another character that cannot be sent", lines.Number))
		} else {
			usable = append(usable, e)
		}
	}
	if summary.Loaded = len(usable); summary.Loaded+summary.Expired+len(summary.Skipped) == 0 {
		return Summary{}, ErrNoCookies
	}
	for _, e := range usable {
		// net/http's jar takes an IPv6 address with a port and without one for two hosts.
		for _, host := range []string{e.host, e.host + ":443"} {
			jar.SetCookies(&url.URL{Scheme: "https", Host: host}, []*http.Cookie{e.cookie})
		}
	}
	return summary, nil
}

// nextEntry passes over blank lines and comments.
func nextEntry(lines *textenc.LineReader) (entry, error) {
	for {
		line, err := lines.Next()
		if err != nil {
			return entry{}, err
		}
		// Files that were joined have a byte order mark in the middle. HttpOnly
		// hides a cookie from scripts, and makes no difference to a request.
		line = strings.TrimPrefix(strings.TrimLeft(line, " \t\uFEFF\u00A0"), "#HttpOnly_")
		if line != "" && line[0] != '#' {
			return parseLine(line)
		}
	}
}

// Sendable reports whether a cookie's name and value can stand in a Cookie header as they are.
func Sendable(c *http.Cookie) bool {
	pair := c.Name + c.Value
	return pair != "" && httpguts.ValidHeaderFieldValue(pair) && !strings.Contains(pair, ";") && !strings.Contains(c.Name, "=")
}

// An entry is a cookie and the host that set it, spelt as in a URL.
type entry struct {
	cookie *http.Cookie
	host   string
}

var (
	jsonStart = regexp.MustCompile(`^(\{|\[\s*($|[{\]"]))`) // but not an IPv6 address in brackets
	// The fields are domain, subdomains, path, secure, expiry, name and value.
	// Only tabs can show an empty field, so they are tried first.
	tabbed = regexp.MustCompile(`^([^\t]+)\t([^\t]+)\t([^\t]*)\t([^\t]+)\t([^\t]*)\t([^\t]*)(?:\t(.*))?$`)
	spaced = regexp.MustCompile(`^(\S+)\s+(\S+)\s+(\S+)\s+(\S+)\s+(\S+)\s+(\S+)(?:\s+(.*))?$`)
	number = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	host   = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)
)

func parseLine(line string) (entry, error) {
	if jsonStart.MatchString(line) {
		return entry{}, ErrJSON
	}
	fields := tabbed.FindStringSubmatch(line)
	if fields == nil {
		fields = spaced.FindStringSubmatch(strings.ReplaceAll(line, "\u00A0", " "))
	}
	if fields == nil {
		return entry{}, errors.New("expected the 7 tab-separated fields of a Netscape cookie file: domain, subdomains, path, secure, expiry, name, value")
	}
	for i := range fields {
		fields[i] = strings.TrimSpace(fields[i])
	}
	domain, isDomain := parseDomain(fields[1])
	subdomains, subdomainsErr := strconv.ParseBool(fields[2])
	path := fields[3]
	secure, secureErr := strconv.ParseBool(fields[4])
	expires, hasExpiry := parseExpiry(fields[5])
	switch {
	case subdomainsErr != nil:
		return entry{}, errors.New("field 2 (subdomains) must be TRUE or FALSE, as in a Netscape cookie file")
	case !isDomain:
		return entry{}, errors.New("field 1 (domain) is not a host name or an IP address")
	case path != "" && path[0] != '/':
		return entry{}, errors.New("field 3 (path) must start with a slash")
	case secureErr != nil:
		return entry{}, errors.New("field 4 (secure) must be TRUE or FALSE")
	case !hasExpiry:
		return entry{}, errors.New("field 5 (expiry) must be seconds since 1970, or 0")
	}

	cookie := &http.Cookie{Name: fields[6], Value: fields[7], Path: path, Secure: secure, Expires: expires}
	if subdomains && domain[0] != '[' { // as in curl, the flag decides and a leading dot does not
		cookie.Domain = domain
	}
	return entry{cookie, domain}, nil
}

func parseDomain(field string) (domain string, ok bool) {
	field = strings.TrimPrefix(field, ".")
	// wget adds the port, which cookies do not heed.
	if name, port, err := net.SplitHostPort(field); err == nil && number.MatchString(port) {
		field = name
	}
	if address, err := netip.ParseAddr(strings.Trim(field, "[]")); err == nil && address.Is6() {
		return "[" + address.String() + "]", true
	}
	domain = urls.HostName(field)
	return domain, host.MatchString(domain)
}

// lastExpiry is the end of the year 9999. Larger numbers would overflow a time.
const lastExpiry = 253402300799

// parseExpiry gives the zero time for a session cookie, which writers mark with 0, -1 or nothing.
func parseExpiry(field string) (expires time.Time, ok bool) {
	if field != "" && !number.MatchString(field) {
		return time.Time{}, false
	}
	seconds, _ := strconv.ParseFloat(field, 64) // 0 if empty; some exporters write fractions
	if seconds <= 0 {
		return time.Time{}, true
	}
	return time.Unix(int64(min(seconds, lastExpiry)), 0), true
}
