package optout

import (
	"cmp"
	"iter"
	"strings"
	"unicode"

	"github.com/collycrawl/collycrawl/internal/base/pathpattern"
)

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
