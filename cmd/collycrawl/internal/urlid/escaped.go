package urlid

import (
	"regexp"
	"slices"
	"strings"
)

// escapedName matches the start of a parameter whose & was escaped once too often, on one page or on several in a row.
var escapedName = regexp.MustCompile(`^(?:amp(?:;|%(?:25)*3[Bb]))+`)

// dropEchoes mends the links of a pager that escapes its query twice. The site takes
// amp;p=2 for a parameter of its own and repeats it in the next link, so the URLs
// grow for ever. Such an echo is dropped if the plain name, or a later echo, is there too.
func dropEchoes(query string, keep []string) string {
	if !strings.Contains(query, "amp;") && !strings.Contains(query, "amp%") {
		return query
	}
	pairs := strings.Split(query, "&")
	nameOf := func(pair string) string {
		name, _, _ := strings.Cut(pair, "=")
		return name
	}
	taken := map[string]bool{}
	for _, pair := range pairs {
		taken[nameOf(pair)] = true
	}
	var kept []string
	for _, pair := range slices.Backward(pairs) {
		prefix := escapedName.FindString(pair)
		plain := pair[len(prefix):]
		switch {
		case prefix == "", hasName(keep, nameOf(pair)):
			kept = append(kept, pair)
		case plain == "", taken[nameOf(plain)]:
		case strings.Count(prefix, "amp") == 1:
			kept, taken[nameOf(plain)] = append(kept, pair), true
		default:
			kept, taken[nameOf(plain)] = append(kept, "amp;"+plain), true
		}
	}
	slices.Reverse(kept)
	return strings.Join(kept, "&")
}
