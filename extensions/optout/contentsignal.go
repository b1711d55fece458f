package optout

import (
	"slices"
	"strings"
)

// contentSignalFor returns what the Content-Signal lines of robots.txt say
// about path. For each key the longest path wins, and "no" wins a tie.
func contentSignalFor(lines []string, path string) preferences {
	var result preferences
	var longest [useCount]int
	for value, length := range rulesFor(lines, path) {
		for use, said := range parseContentSignal(value) {
			switch {
			case said.text == "" || length < longest[use]:
			case length == longest[use]:
				result[use] = result[use].stricter(said)
			default:
				result[use], longest[use] = said, length
			}
		}
	}
	return result
}

// parseContentSignal reads a list such as "search=yes, ai-train=no". It has no
// formal grammar, so any letter case, spacing and punctuation will do.
func parseContentSignal(list string) preferences {
	var result preferences
	key := ""
	for value, rest := nextWord(strings.ToLower(list)); value != ""; value, rest = nextWord(rest) {
		use := slices.Index(purposes, Purpose(key))
		rank := slices.Index([]string{"full", "reference", "immediate"}, value)
		switch {
		case use >= 0 && (value == "yes" || value == "no"):
			result[use] = result[use].stricter(answer(use, key, value))
		case key == "use" && rank >= 0:
			result[useReuse] = result[useReuse].stricter(preference{text: "use=" + value, strictness: rank + 1})
		}
		key = value
	}
	return result
}
