package traps

import (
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

// address is a URL in the pieces that a kind is made of. bare is all of it but the query.
type address struct {
	bare, path, query string
	params            []param
}

type param struct{ name, value string }

func parse(text string) address {
	bare, query, _ := strings.Cut(text, "?")
	_, afterScheme, _ := strings.Cut(bare, "://")
	_, path, _ := strings.Cut(afterScheme, "/")
	a := address{bare: bare, path: "/" + path, query: query}
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' || r == ';' }) {
		name, value, hasName := strings.Cut(pair, "=")
		if !hasName { // as in /page?123
			name, value = "", name
		}
		a.params = append(a.params, param{name, value})
	}
	return a
}

// parts are all that can differ between the URLs of one kind: the path and each parameter.
func (a address) parts() []param { return append([]param{{pathPart, a.path}}, a.params...) }

// pathPattern keeps the first folders, and puts * for deeper ones and for ids, which hold a digit.
// The last segment is kept only before a query: /wiki/Cats gives /wiki/*, but /index.php?a=b /index.php.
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
	for _, p := range a.params {
		names = append(names, p.name)
	}
	slices.Sort(names)
	return "?" + strings.Join(slices.Compact(names), "&")
}

// isNumber reports whether a parameter is a number, such as a page's. 0 and 1 may only mean no and yes.
func (p param) isNumber() bool {
	n, _ := strconv.Atoi(p.value)
	return n > 1
}

// naming returns the parts that may say what a URL is about: its parameters or, without any, its path.
func (a address) naming() []param {
	if a.query == "" {
		return a.parts()
	}
	return a.params
}

// subject returns the name that a part gives, in one spelling: /wiki/Doc_a and title=Doc+a
// both give "doca". It is "" for a number, since equal numbers need not mean the same page.
func (p param) subject() string {
	value, _ := url.PathUnescape(p.value)
	value = strings.TrimSuffix(value, "/")
	value = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, value[strings.LastIndexByte(value, '/')+1:])
	if !strings.ContainsFunc(value, unicode.IsLetter) {
		return ""
	}
	return value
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
	for _, p := range example.params {
		value := "[^&;]*"
		if k.isFixed(p.name) {
			value = regexp.QuoteMeta(p.value)
		}
		if p.name != "" {
			value = regexp.QuoteMeta(p.name) + "=" + value
		}
		expression, separator = expression+separator+value, "[&;]"
	}
	return strings.ReplaceAll(expression, "'", `\x27`) + "$" // it is shown between a shell's quotes
}
