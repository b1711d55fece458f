package optout

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/dunglas/httpsfv"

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

// Each field's key for each use.
var (
	contentSignalKeys = []string{useSearch: "search", useAIInput: "ai-input", useAITrain: "ai-train", useReuse: "use"}
	contentUsageKeys  = []string{useSearch: "search", useAIInput: "ai-use", useAITrain: "train-ai"}
)

// purposes gives each use's purpose.
var purposes = []Purpose{useSearch: Search, useAIInput: AIInput, useAITrain: AITrain}

// answers are the values that a key can have, from none to the strictest.
var answers = []string{"", "full", "reference", "immediate", "y", "yes", "n", "no"}

// preferences holds, for each use, an index in answers. So of two answers, max gives the stricter.
type preferences [useCount]int

// appendPreferences adds a signal for each use that has an answer. name is ContentSignal or ContentUsage.
func (p Policy) appendPreferences(signals Signals, name, source string, stated preferences) Signals {
	keys := contentSignalKeys
	if name == ContentUsage {
		keys = contentUsageKeys
	}
	for use, key := range keys {
		if answer := answers[stated[use]]; answer != "" {
			skips := (answer == "no" || answer == "n") && p.has(purposes[use])
			signals = append(signals, Signal{Name: name, Value: key + "=" + answer, Source: source, Skips: skips})
		}
	}
	return signals
}

// skipIfNoAI makes the refusals of both AI uses skip, since together they say what noai says.
// A policy with a purpose has its own answer from the site.
func (p Policy) skipIfNoAI(signals Signals) Signals {
	refusesInput := func(s Signal) bool { return s.Value == "ai-input=no" || s.Value == "ai-use=n" }
	refusesTraining := func(s Signal) bool { return s.Value == "ai-train=no" || s.Value == "train-ai=n" }
	if len(p.Purposes) == 0 && !p.IgnoreAI && slices.ContainsFunc(signals, refusesInput) && slices.ContainsFunc(signals, refusesTraining) {
		for i, s := range signals {
			signals[i].Skips = s.Skips || refusesInput(s) || refusesTraining(s)
		}
	}
	return signals
}

// parseContentSignal reads a list such as "search=yes, ai-train=no". It has no
// formal grammar, so any letter case, spacing and punctuation will do.
func parseContentSignal(list string) preferences {
	var result preferences
	use := -1 // that the previous word names
	for word, rest := nextWord(strings.ToLower(list)); word != ""; word, rest = nextWord(rest) {
		valid := word == "yes" || word == "no"
		if use == useReuse {
			valid = word == "full" || word == "reference" || word == "immediate"
		}
		if use >= 0 && valid {
			result[use] = max(result[use], slices.Index(answers, word))
		}
		use = slices.Index(contentSignalKeys, word)
	}
	return result
}

// parseContentUsage reads a Structured Field dictionary such as "train-ai=n, search=y".
// As the draft demands, the last repeat of a key wins and a syntax error voids it all.
func parseContentUsage(text string) preferences {
	var result preferences
	dictionary, err := httpsfv.UnmarshalDictionary([]string{strings.Trim(text, " \t")})
	if err != nil {
		return result
	}
	for use, key := range contentUsageKeys {
		member, _ := dictionary.Get(key)
		item, _ := member.(httpsfv.Item)
		if token, _ := item.Value.(httpsfv.Token); token == "y" || token == "n" {
			result[use] = slices.Index(answers, string(token))
		}
	}
	return result
}

// contentSignalFor returns what the Content-Signal lines of robots.txt say
// about path. For each key the longest path wins, and "no" wins a tie.
func contentSignalFor(lines []string, path string) preferences {
	var result preferences
	var longest [useCount]int
	for value, length := range rulesFor(lines, path) {
		for use, answer := range parseContentSignal(value) {
			if answer != 0 && (length > longest[use] || length == longest[use] && answer > result[use]) {
				result[use], longest[use] = answer, length
			}
		}
	}
	return result
}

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
			for use, answer := range parseContentUsage(value) {
				result[use] = max(result[use], answer)
			}
		}
	}
	return result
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
