package optout

import (
	"slices"
	"strings"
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
		switch directive := directiveNamed(word); {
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

func directiveNamed(word string) directives {
	switch word {
	case NoAI:
		return noAI
	case NoImageAI:
		return noImageAI
	case NoML:
		return noML
	case NoIndex:
		return noIndex
	case NoFollow:
		return noFollow
	case "none":
		return noIndex | noFollow
	}
	return 0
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
