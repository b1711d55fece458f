package traps

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/cespare/xxhash/v2"

	"github.com/collycrawl/collycrawl/internal/text/secret"
)

const (
	// A kind goes last after this many requests in a row that yielded nothing.
	barrenAfter = 3

	// A sample is a page that showed why it holds nothing new. A URL is dropped after so many of its kind,
	// if it is a view of a page that was read, has another query, or has only a path, as most content does.
	viewSamples  = 5
	querySamples = 8
	pathSamples  = 20

	// A part with more values than this is an id, for which a few samples speak. One with
	// fewer is a switch, and each value needs its own: action=edit says nothing of action=view.
	switchValues = 12
	maxParts     = 16
)

// kind is what is known of the URLs with one pattern. It is saved as JSON.
type kind struct {
	Example string `json:"example"`
	// Content is set once a page of it was worth its request. It is then never dropped.
	Content bool `json:"content,omitempty"`
	// Leads counts its pages that held nothing themselves, but may be the way to some that do.
	Leads int `json:"leads,omitempty"`
	// Wasted counts the requests that yielded nothing, and Streak the latest of those in a row.
	Wasted int `json:"wasted,omitempty"`
	Streak int `json:"streak,omitempty"`
	// Samples counts the samples since the last lead, and Evidence is what the latest showed.
	Samples  int              `json:"samples,omitempty"`
	Evidence string           `json:"evidence,omitempty"`
	Parts    map[string]*part `json:"parts,omitempty"`

	// lastLinks are the links of the latest sample.
	lastLinks map[uint64]bool
}

// part is the path, or one parameter.
type part struct {
	// Values maps the hashes of the first values that were queued to whether each was sampled.
	Values map[string]bool `json:"values"`
	// Sampled counts the different values that were sampled.
	Sampled int `json:"sampled,omitempty"`
}

func valueKey(value string) string { return strconv.FormatUint(xxhash.Sum64String(value), 36) }

func (k *kind) isBarren() bool { return k.Streak >= barrenAfter }

// isFixed reports whether all URLs of the kind have had the same value for a part.
func (k *kind) isFixed(name string) bool {
	return k.Parts[name] != nil && len(k.Parts[name].Values) == 1
}

// note records the values of a URL that was queued, or sampled.
func (k *kind) note(a address, sampled bool) {
	if k.Content {
		return
	}
	for _, given := range a.parts() {
		if k.Parts[given.name] == nil && len(k.Parts) < maxParts {
			k.Parts[strings.Clone(given.name)] = &part{Values: map[string]bool{}}
		}
		p := k.Parts[given.name]
		if p == nil || !sampled && len(p.Values) > switchValues {
			continue
		}
		key := valueKey(given.value)
		was, known := p.Values[key]
		if sampled && !was {
			p.Sampled++
		}
		if known || len(p.Values) <= switchValues+pathSamples {
			p.Values[key] = was || sampled
		}
	}
}

// covers reports whether there are enough samples to judge a URL, and each
// of its values was either sampled itself or belongs to a well sampled id.
func (k *kind) covers(a address, samples int) bool {
	if k.Content || k.Samples < samples*(1+k.Leads) {
		return false
	}
	for _, given := range a.parts() {
		p := k.Parts[given.name]
		if p == nil || !p.Values[valueKey(given.value)] && (len(p.Values) <= switchValues || p.Sampled < viewSamples) {
			return false
		}
	}
	return true
}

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
		if k.isFixed(p.name) && secret.Values("?"+p.name+"="+p.value) == nil {
			value = regexp.QuoteMeta(p.value)
		}
		if p.name != "" {
			value = regexp.QuoteMeta(p.name) + "=" + value
		}
		expression, separator = expression+separator+value, "[&;]"
	}
	return strings.ReplaceAll(expression, "'", `\x27`) + "$" // it is shown between a shell's quotes
}
