package optout

import (
	"strings"
	"unicode"
)

// Every name that this package looks for is ASCII. All other characters count
// as gaps, so a no-break space separates words whatever the page's charset.
func isGap(r rune) bool { return r <= ' ' || r > unicode.MaxASCII }

func isWordChar(r rune) bool {
	return 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '-' || r == '_' || r == '.' || r == '*'
}

func startsWithDigit(s string) bool { return s != "" && '0' <= s[0] && s[0] <= '9' }

// nextWord returns the first word of s, which is in lower case, and what
// follows it. The word is empty only if s has none.
func nextWord(s string) (word, rest string) {
	word, rest = cutWord(strings.TrimLeftFunc(s, func(r rune) bool { return r == '.' || !isWordChar(r) }))
	if version, ok := strings.CutPrefix(rest, "/"); ok && startsWithDigit(version) {
		_, rest = cutWord(version) // "mybot/1.0" is "mybot"
	}
	return strings.TrimRight(word, "."), rest
}

// cutWord splits s after the word that it starts with, if any.
func cutWord(s string) (word, rest string) {
	end := 0
	for end < len(s) && isWordChar(rune(s[end])) {
		end++
	}
	return s[:end], s[end:]
}
