package robots

import (
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

const noteAssumedHost = "The rule is a whole URL, and its host was taken to be this site's."

// urlSyntax splits a rule such as "https://example.com/private" into scheme,
// host, port and pattern. The scheme may be missing.
var urlSyntax = regexp.MustCompile(`^((?i:https?\*?|\*)://|//)?([\pL\pN*_.-]{1,253}|\[[\da-fA-F:.]{2,45}\])(:\d{1,5})?([/?].*)?$`)

// site is the host that a rule names, which may hold "*" and have a port. It starts
// with "//" if the rule has no scheme, as in "old.site/a", which could as well be a path.
type site string

// cutSite splits a rule that looks like a URL into its site and its pattern.
func cutSite(value string) (_ site, pattern string, ok bool) {
	if strings.HasPrefix(value, "/") && !strings.HasPrefix(value, "//") {
		return "", "", false // a plain path needs no regular expression
	}
	parts := urlSyntax.FindStringSubmatch(value)
	if parts == nil {
		return "", "", false
	}
	scheme, host, port := parts[1], urls.HostName(parts[2]), parts[3]
	if host == "" {
		return "", "", false
	}
	if port == ":80" || port == ":443" {
		port = ""
	}
	if !strings.Contains(scheme, ":") {
		if strings.Contains(host, "*") {
			return "", "", false // a pattern such as "*.pdf"
		}
		host = "//" + host
	}
	return site(host + port), "/" + strings.TrimPrefix(parts[4], "/"), true
}

// covers reports whether a rule for s binds the URLs of origin. The scheme and a
// "www." do not count, since sites serve one file under all of those. With a nil
// origin, a rule with a scheme is taken to name the file's own host.
func (s site) covers(origin *url.URL) bool {
	authority, maybePath := strings.CutPrefix(string(s), "//")
	if origin == nil {
		return !maybePath
	}
	named := url.URL{Host: authority}
	if named.Port() != "" && named.Port() != origin.Port() {
		return false
	}
	host := strings.TrimPrefix(urls.Host(origin), "www.")
	bare, _ := path.Match(named.Hostname(), host)
	withWWW, _ := path.Match(named.Hostname(), "www."+host)
	return bare || withWWW
}
