package optout

import (
	"cmp"
	"iter"
	"strings"
	"unicode"

	"github.com/collycrawl/collycrawl/internal/text/pathpattern"
)

// The uses that Content-Signal and Content-Usage speak of.
const (
	useSearch = iota
	useAIInput
	useAITrain
	useReuse // Content-Signal's "use", which no purpose stands for
	useCount
)

// purposes gives each use's purpose, which is also its key in Content-Signal.
var purposes = []Purpose{useSearch: Search, useAIInput: AIInput, useAITrain: AITrain}

// preference is a site's answer for one use. The zero value says nothing.
type preference struct {
	text       string  // as it is reported, such as "ai-train=no"
	strictness int     // the stricter of two answers wins a tie
	refuses    Purpose // empty unless the answer is no
}

// preferences holds an answer for each use.
type preferences [useCount]preference

func (p preference) stricter(other preference) preference {
	if other.strictness > p.strictness {
		return other
	}
	return p
}

// answer returns the preference for a key that takes a yes or a no.
func answer(use int, key, value string) preference {
	if value == "no" || value == "n" {
		return preference{text: key + "=" + value, strictness: 2, refuses: purposes[use]}
	}
	return preference{text: key + "=" + value, strictness: 1}
}

// rulesFor yields the value and the pattern's length for each robots.txt line
// that applies to path. A line is an optional pattern, a gap and a value.
func rulesFor(lines []string, path string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		if len(lines) == 0 {
			return
		}
		target := pathpattern.NewPath(cmp.Or(path, "/"))
		for _, line := range lines {
			text, value := cutPattern(line)
			pattern := pathpattern.NewPattern(text)
			if (pattern == "" || pattern.Match(target)) && !yield(value, len(pattern)) {
				return
			}
		}
	}
}

func cutPattern(line string) (pattern, value string) {
	line = strings.TrimSpace(line)
	if !strings.HasPrefix(line, "/") {
		return "", line
	}
	if end := strings.IndexFunc(line, unicode.IsSpace); end >= 0 {
		return line[:end], strings.TrimSpace(line[end:])
	}
	return line, ""
}
