package urlid

import (
	"net/url"
	"slices"
	"strings"
)

// isID reports whether a parameter identifies a visitor or a campaign, not content.
func isID(name, value string, user Params) bool {
	if unescaped, err := url.QueryUnescape(name); err == nil {
		name = unescaped
	}
	if keep := hasName(user.Keep, name); keep || hasName(user.Strip, name) {
		return !keep
	}
	switch name = strings.ToLower(name); name {
	case "sid", "_sid", "sess", "sessid", "sess_id", "session", "sessionid", "session_id", "session-id", "_session_id",
		"sessionkey", "session_key", "sesskey", "force_sid":
		return isToken(value) // a short one may name a story, or a session of a conference
	case "s": // a session in vBulletin and Invision, a search elsewhere
		return len(value) == 32 && strings.Trim(value, "0123456789abcdef") == ""
	}
	return namesSession(name) || namesTracker(name)
}

func hasName(names []string, name string) bool {
	return name != "" && slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// isSessionFolder reports whether two path segments are a name and a session id.
// It knows fewer names than isID, because /session/ID is often a page about one.
func isSessionFolder(name, value string) bool {
	name = strings.ToLower(name)
	return (name == "sid" || name == "sessionid" || namesSession(name)) && !strings.Contains(value, ".") && isToken(value)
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
	return hasUUID(s)
}

func hasUUID(s string) bool {
	const shape = "00000000-0000-0000-0000-000000000000"
	for ; len(s) >= len(shape); s = s[1:] {
		if s[8] == '-' && s[13] == '-' && s[18] == '-' && s[23] == '-' && strings.Trim(s[:len(shape)], "0123456789abcdefABCDEF-") == "" {
			return true
		}
	}
	return false
}
