package optout

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// contentUsageFor returns what the Content-Usage lines of robots.txt say about
// path. Only the lines with the longest path count, and among them "n" wins.
func contentUsageFor(lines []string, path string) preferences {
	var result preferences
	longest := 0
	for value, length := range rulesFor(lines, path) {
		if length > longest {
			result, longest = preferences{}, length
		}
		if length == longest {
			for use, said := range parseContentUsage(value) {
				result[use] = result[use].stricter(said)
			}
		}
	}
	return result
}

// parseContentUsage reads a dictionary such as "train-ai=n, search=y". As the
// draft demands, the last repeat of a key wins and a syntax error voids it all.
func parseContentUsage(dictionary string) preferences {
	var result preferences
	for rest := strings.Trim(dictionary, " \t"); rest != ""; {
		member := dictionaryMember().FindStringSubmatch(rest)
		if member == nil {
			return preferences{}
		}
		key, value, comma := member[1], member[2], member[3]
		rest = rest[len(member[0]):]
		if rest == "" && comma != "" {
			return preferences{}
		}
		if use := slices.Index(contentUsageLabels, key); use >= 0 {
			result[use] = preference{}
			if value == "y" || value == "n" {
				result[use] = answer(use, key, value)
			}
		}
	}
	return result
}

var contentUsageLabels = []string{useSearch: "search", useAIInput: "ai-use", useAITrain: "train-ai"}

// dictionaryMember matches the first member of a Structured Field dictionary
// (RFC 9651). It captures the key, a value that is not a list, and the comma.
var dictionaryMember = sync.OnceValue(func() *regexp.Regexp {
	const (
		key        = `[a-z*][a-z0-9_.*-]*`
		number     = `-?\d+(?:\.\d+)?|@-?\d+`
		text       = `"(?:[ !#-\[\]-~]|\\["\\])*"|%"[ !#-~]*"`
		token      = `[A-Za-z*][\w!#$%&'*+.^|~:/\x60-]*`
		value      = `(?:` + token + `|` + number + `|` + text + `|:[A-Za-z0-9+/=]*:|\?[01])`
		parameters = `(?:; *` + key + `(?:=` + value + `)?)*`
		item       = value + parameters
		list       = `\( *(?:` + item + `(?: +` + item + `)* *)?\)`
	)
	return regexp.MustCompile(`^(` + key + `)(?:=(?:(` + value + `)|` + list + `))?` + parameters + `[ \t]*(?:(,)[ \t]*|$)`)
})
