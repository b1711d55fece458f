package urls

import (
	"net/url"
	"strings"
)

// CutRoute splits a URL or a reference into what the server is asked for, and its hash route: a fragment
// such as "#/guide" or "#!/guide", by which a script chooses the page to show. Any other fragment
// names a place within a page and is dropped. So is "#/", which is the page that shows without a route.
func CutRoute(address string) (document, route string) {
	document, fragment, _ := strings.Cut(address, "#")
	fragment, _, _ = strings.Cut(fragment, "#") // a place within the route's page
	if path := strings.TrimPrefix(fragment, "!"); len(path) > 1 && path[0] == '/' {
		return document, "#" + fragment
	}
	return document, ""
}

// Route returns the hash route of u, or "".
func Route(u *url.URL) string {
	if u.Fragment == "" {
		return ""
	}
	_, route := CutRoute("#" + u.EscapedFragment())
	return route
}

// WithRoute returns u with the hash route of ref in place of its own fragment.
func WithRoute(u *url.URL, ref string) *url.URL {
	routed := *u
	routed.Fragment, routed.RawFragment = "", ""
	if _, route := CutRoute(ref); route != "" && len(route) <= MaxLength {
		if parsed, err := url.Parse(route); err == nil {
			routed.Fragment, routed.RawFragment = parsed.Fragment, parsed.RawFragment
		}
	}
	return &routed
}

// RoutedName returns a name for the page at address in which its hash route is no fragment, and so counts in a key.
func RoutedName(address string) string {
	document, route := CutRoute(address)
	if route == "" {
		return document
	}
	return document + " " + route[1:]
}
