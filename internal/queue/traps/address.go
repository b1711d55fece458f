package traps

import (
	"iter"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	// literalFolders is how many of a path's folders a pattern spells out.
	literalFolders = 2
	anyPath        = "/**"
	// pathPart stands for the path among a URL's parameters.
	pathPart = "/"
)

// address is a URL in the pieces that a kind is made of.
type address struct{ bare, path, query string }

func parse(text string) address {
	bare, query, _ := strings.Cut(text, "?")
	_, afterScheme, _ := strings.Cut(bare, "://")
	_, path, _ := strings.Cut(afterScheme, "/")
	return address{bare, "/" + path, query}
}

func (a address) params() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for pair := range strings.FieldsFuncSeq(a.query, func(r rune) bool { return r == '&' || r == ';' }) {
			name, value, hasName := strings.Cut(pair, "=")
			if !hasName { // as in /page?123
				name, value = "", name
			}
			if !yield(name, value) {
				return
			}
		}
	}
}

// parts are all that can differ between the URLs of one kind.
func (a address) parts() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		if yield(pathPart, a.path) {
			a.params()(yield)
		}
	}
}

// pathPattern keeps the first folders, and the name of a script. Whatever holds a digit is an id.
func (a address) pathPattern(folders int) string {
	var pattern strings.Builder
	rest := strings.TrimSuffix(a.path[1:], "/")
	for depth, more := 0, true; more; depth++ {
		var segment string
		segment, rest, more = strings.Cut(rest, "/")
		if depth >= folders || !more && a.query == "" || strings.ContainsAny(segment, "0123456789*") {
			segment = "*"
		}
		pattern.WriteString("/" + segment)
	}
	return pattern.String()
}

func (a address) queryPattern() string {
	if a.query == "" {
		return ""
	}
	var names []string
	for name := range a.params() {
		names = append(names, name)
	}
	slices.Sort(names)
	return "?" + strings.Join(slices.Compact(names), "&")
}

// hasNumber reports whether a parameter's value is a number of more than a yes or no.
func (a address) hasNumber() bool {
	for _, value := range a.params() {
		if n, _ := strconv.Atoi(value); n > 1 {
			return true
		}
	}
	return false
}

// subjects returns what a URL may be about: its parameters' values or, without any,
// the end of its path. Each has one spelling, so that Doc+a is Doc_a. Numbers name nothing.
func (a address) subjects(passOver func(name string) bool) (subjects []string) {
	add := func(value string) {
		value, _ = url.PathUnescape(value)
		value = strings.TrimSuffix(value, "/")
		value = strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return unicode.ToLower(r)
			}
			return -1
		}, value[strings.LastIndexByte(value, '/')+1:])
		if strings.ContainsFunc(value, unicode.IsLetter) {
			subjects = append(subjects, value)
		}
	}
	if a.query == "" {
		add(a.path)
	}
	for name, value := range a.params() {
		if !passOver(name) {
			add(value)
		}
	}
	return subjects
}

var wildcards = strings.NewReplacer(`\*\*`, `[^?]*`, `\*`, `[^/?]*`)

// exclude returns a regular expression for the URLs that are spelled like the kind's example.
func (k *kind) exclude(pattern string) string {
	example := parse(k.Example)
	path, _, _ := strings.Cut(pattern, "?")
	path = wildcards.Replace(regexp.QuoteMeta(path)) + "/?"
	if k.isFixed(pathPart) {
		path = regexp.QuoteMeta(example.path)
	}
	expression, separator := "^"+regexp.QuoteMeta(strings.TrimSuffix(example.bare, example.path))+path, `\?`
	for name, value := range example.params() {
		if value = regexp.QuoteMeta(value); !k.isFixed(name) {
			value = "[^&;]*"
		}
		if name != "" {
			value = regexp.QuoteMeta(name) + "=" + value
		}
		expression, separator = expression+separator+value, "[&;]"
	}
	return strings.ReplaceAll(expression, "'", `\x27`) + "$" // it is shown between a shell's quotes
}
