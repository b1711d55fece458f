package robots

import (
	"cmp"
	"regexp"
	"strings"
)

// ProductToken returns the name that a crawler with this User-Agent header goes
// by in robots.txt: letters, digits, "_" and "-".
//
// It is the first word, as in "MyBot/1.0". In a header that starts like a
// browser's, it is the name after "compatible;", else the first product that is
// not part of a browser, else a bot named in brackets, else "Mozilla".
func ProductToken(userAgent string) string {
	userAgent = strings.TrimSpace(userAgent)
	first := leadingToken(userAgent)
	if !strings.EqualFold(first, "Mozilla") {
		return first
	}
	var product, bracketed string
	depth, afterCompatible := 0, false
	for word := range strings.FieldsSeq(wordSplitter.Replace(userAgent)) {
		switch name := leadingToken(word); {
		case word == "(":
			depth++
		case word == ")":
			depth, afterCompatible = max(depth-1, 0), false
		case strings.EqualFold(word, "compatible"):
			afterCompatible = true
		case !isProduct(word, name):
			afterCompatible = false
		case afterCompatible:
			return name
		case depth == 0 && product == "":
			product = name
		case depth > 0 && bracketed == "" && botName.MatchString(name):
			bracketed = name
		}
	}
	return cmp.Or(product, bracketed, first)
}

// wordSplitter makes each bracket a word of its own.
var wordSplitter = strings.NewReplacer(";", " ", ",", " ", "(", " ( ", "[", " ( ", ")", " ) ", "]", " ) ")

// isProduct reports whether word, which starts with name, can name a crawler.
// Version numbers, addresses and the parts of a browser cannot.
func isProduct(word, name string) bool {
	if strings.Trim(name, "0123456789-_") == "" || strings.ContainsAny(word, ":@") {
		return false
	}
	switch name {
	case "Mozilla", "AppleWebKit", "KHTML", "like", "Gecko", "Chrome", "Chromium", "HeadlessChrome",
		"Safari", "Firefox", "Version", "Mobile", "Edg", "Edge", "EdgA", "EdgiOS", "OPR", "Opera",
		"CriOS", "FxiOS", "SamsungBrowser", "Vivaldi", "Ubuntu", "MSIE", "Trident", "Konqueror", "www":
		return false
	}
	return true
}

var botName = regexp.MustCompile(`(?i)(bot|crawler|spider)$`)

// groupName returns the name in the value of a User-agent line, or "".
func groupName(value string) string {
	if rest, ok := strings.CutPrefix(value, "*"); ok && leadingToken(rest) == "" {
		return "*"
	}
	return leadingToken(value)
}

func leadingToken(s string) string {
	for i := range len(s) {
		if c := s[i]; !isLetter(c) && (c < '0' || c > '9') && c != '_' && c != '-' {
			return s[:i]
		}
	}
	return s
}

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
