// Package urlid keeps endless spellings of one page out of a crawl: it removes
// session and tracking ids from URLs, and recognises paths that repeat themselves.
package urlid

import (
	"regexp"
	"strings"
)

// Params overrides the built-in lists of ids. Names match in any letter case.
type Params struct {
	// Strip names those that never change a page, and Keep those that do, whatever they look like.
	Strip, Keep []string
}

// Strip returns address without its session and tracking ids. address is a URL as
// urls.Resolve spells it. All else keeps its bytes and its order.
func Strip(address string, user Params) string {
	beforeQuery, query, hasQuery := strings.Cut(address, "?")
	_, afterScheme, _ := strings.Cut(beforeQuery, "://")
	path := strings.TrimLeftFunc(afterScheme, func(r rune) bool { return r != '/' })

	newPath, newQuery := stripPath(path, user), stripParams(query, user)
	if newPath == path && newQuery == query {
		return address
	}
	address = beforeQuery[:len(beforeQuery)-len(path)] + newPath
	if hasQuery && (newQuery != "" || query == "") {
		address += "?" + newQuery
	}
	return address
}

// cookieless matches ASP.NET's segments: (S(id)), (X(1)S(id)) and the older (id).
var cookieless = regexp.MustCompile(`^\((?:(?:[ASFX]\([\w-]+\))+|[a-z0-5]{24})\)$`)

// stripPath removes ";name=id" from a segment, and the segments "name=id",
// "name/id" and ASP.NET's.
func stripPath(path string, user Params) string {
	if !strings.ContainsAny(path, "(=") && !isToken(path) {
		return path
	}
	segments := strings.Split(path, "/")
	kept := make([]string, 0, len(segments))
	for i := 0; i < len(segments); i++ {
		segment, params, hasParams := strings.Cut(segments[i], ";")
		name, value, isParam := strings.Cut(segments[i], "=")
		switch {
		case strings.HasPrefix(segment, "(") && cookieless.MatchString(segments[i]):
		case isParam && !hasParams && isID(name, value, user):
		case i+1 < len(segments) && isSessionFolder(segments[i], segments[i+1]) && !hasName(user.Keep, segments[i]):
			i++
		case hasParams && params != "" && segment != "." && segment != "..":
			if params = stripParams(params, user); params != "" {
				segment += ";" + params
			}
			kept = append(kept, segment)
		default:
			kept = append(kept, segments[i])
		}
	}
	return "/" + strings.TrimPrefix(strings.Join(kept, "/"), "/")
}

// stripParams removes ids from a list of name=value pairs.
func stripParams(list string, user Params) string {
	for start := 0; start < len(list); {
		end := start + paramLength(list[start:])
		name, value, _ := strings.Cut(list[start:end], "=")
		switch {
		case !isID(name, value, user):
			start = end + 1
		case end < len(list):
			list = list[:start] + list[end+1:]
		default:
			return list[:max(start-1, 0)]
		}
	}
	return list
}

// paramLength returns the length of the first pair in list. A semicolon ends it
// only if another pair follows, since values hold semicolons too.
func paramLength(list string) int {
	semicolon := -1
	for i := range len(list) {
		switch {
		case list[i] == '&':
			return i
		case list[i] == ';':
			semicolon = i
		case list[i] == '=' && semicolon >= 0:
			return semicolon
		}
	}
	return len(list)
}
