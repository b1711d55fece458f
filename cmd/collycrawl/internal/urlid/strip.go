// Package urlid keeps endless spellings of one page out of a crawl: it removes
// session and tracking ids from URLs, and recognises paths that repeat themselves.
package urlid

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Params overrides the built-in lists of ids. Names match in any letter case.
type Params struct {
	// Strip names those that never change a page, and Keep those that do, whatever they look like.
	Strip, Keep []string
}

// Strip returns address without its session and tracking ids, and without the parameters that a
// pager only echoes. address is a URL as urls.Resolve spells it. All else keeps its bytes and its order.
func Strip(address string, user Params, shown *Sessions) string {
	return filter{Params: user, isSession: shown.at(address)}.strip(address)
}

// StripSessions is Strip for session ids alone.
func StripSessions(address string, user Params, shown *Sessions) string {
	return filter{Params: Params{Keep: user.Keep}, isSession: shown.at(address), onlySessions: true}.strip(address)
}

// filter says which parameters to remove.
type filter struct {
	Params
	// isSession decides on a name such as sid with a random value, which may name content too.
	isSession    func(name, value string) bool
	onlySessions bool
}

func (user filter) strip(address string) string {
	beforeQuery, query, hasQuery := strings.Cut(address, "?")
	_, afterScheme, _ := strings.Cut(beforeQuery, "://")
	path := strings.TrimLeftFunc(afterScheme, func(r rune) bool { return r != '/' })

	newQuery := query
	if !user.onlySessions {
		newQuery = dropEchoes(query, user.Keep)
	}
	newPath, newQuery := stripPath(path, user), stripParams(newQuery, user)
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
func stripPath(path string, user filter) string {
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
		case i+1 < len(segments) && !hasName(user.Keep, segments[i]) && isSessionFolder(segments[i], segments[i+1], user):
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
func stripParams(list string, user filter) string {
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

// isID reports whether a parameter identifies a visitor or a campaign, not content.
func isID(name, value string, user filter) bool {
	if unescaped, err := url.QueryUnescape(name); err == nil {
		name = unescaped
	}
	if keep := hasName(user.Keep, name); keep || hasName(user.Strip, name) {
		return !keep
	}
	switch name = strings.ToLower(name); name {
	case "sid", "_sid", "sess", "sessid", "sess_id", "session", "sessionid", "session_id", "session-id", "_session_id",
		"sessionkey", "session_key", "sesskey", "force_sid":
		return isToken(value) && user.isSession(name, value) // a short one may name a story, or a session of a conference
	case "s": // a session in vBulletin and Invision, a search elsewhere
		return len(value) == 32 && strings.Trim(value, "0123456789abcdef") == "" && user.isSession(name, value)
	}
	return namesSession(name) || !user.onlySessions && namesTracker(name)
}

func hasName(names []string, name string) bool {
	return name != "" && slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// isSessionFolder reports whether two path segments are a name and a session id.
// It knows fewer names than isID, because /session/ID is often a page about one.
func isSessionFolder(name, value string, user filter) bool {
	name = strings.ToLower(name)
	ambiguous := name == "sid" || name == "sessionid"
	return (ambiguous || namesSession(name)) && !strings.Contains(value, ".") && isToken(value) && (!ambiguous || user.isSession(name, value))
}

func namesSession(name string) bool {
	switch name {
	case "phpsessid", "jsessionid", "asp.net_sessionid", "cfid", "cftoken", "cgisessid", "oscsid", "xtcsid", "modsid", "zenid":
		return true
	}
	return strings.HasPrefix(name, "aspsessionid")
}

func namesTracker(name string) bool {
	switch name {
	case "gclid", "gclsrc", "dclid", "gbraid", "wbraid", "gad_source", "gad_campaignid", "srsltid", "_ga", "_gl", // Google
		"fbclid", "igshid", "msclkid", "yclid", "ysclid", "twclid", "ttclid", "li_fat_id", // other networks
		"mc_cid", "mc_eid", "mkt_tok", "vero_id", "_hsenc", "_hsmi", "__hstc", "__hssc", "__hsfp", "hsctatracking", // mailings
		"pk_campaign", "pk_kwd", "pk_source", "pk_medium", "pk_content", "pk_vid", "s_kwcid", "ef_id", "_openstat": // analytics
		return true
	}
	return strings.HasPrefix(name, "utm_") || strings.HasPrefix(name, "mtm_") || strings.HasPrefix(name, "hsa_")
}

// isToken reports whether s holds something made at random: a UUID, 16 letters
// and digits mixed, or 26 of either.
func isToken(s string) bool {
	var letters, digits int
	for _, c := range []byte(s) {
		switch {
		case '0' <= c && c <= '9':
			digits++
		case 'a' <= c|0x20 && c|0x20 <= 'z':
			letters++
		default:
			letters, digits = 0, 0
		}
		if run := letters + digits; run >= 26 || run >= 16 && letters > 0 && digits > 0 {
			return true
		}
	}
	return strings.Count(s, "-") >= 4 && uuid.MatchString(s) // the count spares most paths the search
}

var uuid = regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)
