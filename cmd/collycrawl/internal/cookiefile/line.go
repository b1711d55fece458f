package cookiefile

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// An entry is a cookie and the URLs that could have set it.
type entry struct {
	cookie  *http.Cookie
	origins []*url.URL
	line    int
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
	subdomains, hasSubdomains := parseFlag(fields[2])
	path := fields[3]
	secure, hasSecure := parseFlag(fields[4])
	expires, hasExpiry := parseExpiry(fields[5])
	switch {
	case !hasSubdomains:
		return entry{}, errors.New("field 2 (subdomains) must be TRUE or FALSE, as in a Netscape cookie file")
	case !isDomain:
		return entry{}, errors.New("field 1 (domain) is not a host name or an IP address")
	case path != "" && path[0] != '/':
		return entry{}, errors.New("field 3 (path) must start with a slash")
	case !hasSecure:
		return entry{}, errors.New("field 4 (secure) must be TRUE or FALSE")
	case !hasExpiry:
		return entry{}, errors.New("field 5 (expiry) must be seconds since 1970, or 0")
	}

	cookie := &http.Cookie{Name: fields[6], Value: fields[7], Path: path, Secure: secure, Expires: expires}
	if v := cookie.Value; len(v) >= 2 && v[0] == '"' && v[len(v)-1] == '"' {
		cookie.Value, cookie.Quoted = v[1:len(v)-1], true
	}
	origins := []*url.URL{{Scheme: "https", Host: domain}}
	if strings.Contains(domain, ":") {
		// net/http's jar takes an IPv6 address with a port and without one for two hosts.
		origins = []*url.URL{{Scheme: "https", Host: "[" + domain + "]"}, {Scheme: "https", Host: "[" + domain + "]:443"}}
	} else if subdomains { // as in curl, the flag decides and a leading dot does not
		cookie.Domain = domain
	}
	return entry{cookie: cookie, origins: origins}, nil
}

func parseDomain(field string) (domain string, ok bool) {
	field = strings.TrimPrefix(field, ".")
	// wget adds the port, which cookies do not heed.
	if name, port, err := net.SplitHostPort(field); err == nil && number.MatchString(port) {
		field = name
	}
	if address, err := netip.ParseAddr(strings.Trim(field, "[]")); err == nil {
		return address.String(), true
	}
	domain = urls.HostName(field)
	return domain, host.MatchString(domain)
}

func parseFlag(field string) (value, ok bool) {
	value = strings.EqualFold(field, "TRUE")
	return value, value || strings.EqualFold(field, "FALSE")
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
