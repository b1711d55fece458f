package optout

import (
	"slices"
	"strings"
	"unicode"
)

// directives is a set of the robots directives that this package reports.
type directives uint8

const (
	noAI directives = 1 << iota
	noImageAI
	noML
	noIndex
	noFollow
)

// parseDirectives returns the directives, in one X-Robots-Tag line or robots
// meta tag, that are unscoped or scoped to one of agents. People separate them
// with spaces and semicolons as well as commas, so it goes word by word.
func parseDirectives(line string, agents []string) directives {
	line = strings.ToLower(line)
	var found directives
	applies := true
	for word, rest := nextWord(line); word != ""; word, rest = nextWord(rest) {
		switch directive := directiveNamed[word]; {
		case directive != 0:
			if applies {
				found |= directive
			}
		case takesValue(word):
			// The value may look like a directive: max-image-preview:none.
			_, rest = cutWord(strings.TrimLeftFunc(rest, func(r rune) bool { return isGap(r) || strings.ContainsRune(`:="'`, r) }))
		case opensScope(rest):
			applies = word == "*" || word == "robots" || isAgent(word, agents)
		}
	}
	return found
}

var directiveNamed = map[string]directives{
	NoAI: noAI, NoImageAI: noImageAI, NoML: noML, NoIndex: noIndex, NoFollow: noFollow, "none": noIndex | noFollow,
}

func takesValue(word string) bool {
	switch strings.ReplaceAll(word, "_", "-") {
	case "max-snippet", "max-image-preview", "max-video-preview", "unavailable-after":
		return true
	}
	return false
}

// opensScope reports whether the word before rest is an agent's name: whether
// a colon follows it, and not as part of a time, a number or a URL.
func opensScope(rest string) bool {
	rest, ok := strings.CutPrefix(strings.TrimLeftFunc(rest, isGap), ":")
	rest = strings.TrimLeftFunc(rest, isGap)
	return ok && !startsWithDigit(strings.TrimPrefix(rest, "-")) && !strings.HasPrefix(rest, "/")
}

func isAgent(name string, agents []string) bool {
	return name != "" && slices.ContainsFunc(agents, func(agent string) bool { return strings.EqualFold(name, agent) })
}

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
