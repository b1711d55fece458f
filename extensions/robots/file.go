package robots

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// MaxSize is how many bytes of a robots.txt are read.
const MaxSize = 512 << 10

const (
	maxSitemaps = 10_000
	maxSignals  = 1_000 // of each kind, for one agent
	maxShown    = 200   // characters of a site's text in a Verdict

	robotsPath    = "/robots.txt"
	noteTruncated = "robots.txt is longer than 512 KiB, so the rest of it was not read."
)

// File is a parsed robots.txt. It is safe for concurrent use.
type File struct {
	directives string // as directive.appendTo writes them
	names      string // of all agents, in lower case, with a space on each side
	sitemaps   []string
	truncated  bool
}

// Test judges a path and query, such as "/search?q=a", escaped or not. Given
// a whole http or https URL, it also leaves out rules that name another host, such
// as "Disallow: https://other.example/a". Given only a path, it obeys them.
//
// agents are the crawler's names, as ProductToken gives them. The first that has
// a group in the file is used, and with none the "*" group is.
func (f *File) Test(pathAndQuery string, agents ...string) Verdict {
	if !strings.HasPrefix(pathAndQuery, "/") {
		if u, err := urls.Resolve("", pathAndQuery); err == nil {
			return f.test(u, u.RequestURI(), agents)
		}
	}
	return f.test(nil, pathAndQuery, agents)
}

// chooseName returns, in lower case, the first of agents that the file has a
// group for, or "*".
func (f *File) chooseName(agents []string) string {
	for _, name := range agents {
		name = strings.ToLower(groupName(trim(name)))
		if name != "" && strings.Contains(f.names, " "+name+" ") {
			return name
		}
	}
	return "*"
}

// printable makes a site's text safe to print.
func printable(text string) string { return safetext.Clean(text, maxShown) }

// size estimates the bytes that f keeps alive.
func (f *File) size() int {
	const perFile, perString = 80, 32
	size := perFile + len(f.directives) + len(f.names)
	for _, sitemap := range f.sitemaps {
		size += perString + len(sitemap)
	}
	return size * 17 / 16 // allocations are rounded up
}

// directive is a line of robots.txt that means something.
//
// A File keeps its directives as text, because they are most of what a Cache holds and
// structs take over twice the memory. Each is a line with the field, the key, the line
// number with any site, and the value if it differs from the key:
//
//	Umybot 1 MyBot/1.0
//	-/private 2
//	+/caf%C3%A9 3 /café
//	-/a 4@example.com https://example.com/a
type directive struct {
	field field
	// key has no spaces. It is an agent's name in lower case, a rule's
	// pathpattern.Pattern, or a delay in nanoseconds.
	key   string
	line  int
	site  site   // empty unless the directive is a rule that is a URL
	value string // as the file spells it
}

func (d directive) appendTo(list []byte) []byte {
	list = append(append(list, byte(d.field)), d.key...)
	list = strconv.AppendInt(append(list, ' '), int64(d.line), 10)
	if d.site != "" {
		list = append(append(list, '@'), d.site...)
	}
	if d.value != d.key {
		list = append(append(list, ' '), d.value...)
	}
	return append(list, '\n')
}

// readKey reads the start of a line that appendTo wrote, which is all that most rules need.
func readKey(line string) (d directive, rest string) {
	d.field = field(line[0])
	d.key, rest, _ = strings.Cut(line[1:len(line)-1], " ")
	return d, rest
}

// withRest fills in what readKey left.
func (d directive) withRest(rest string) directive {
	place, value, _ := strings.Cut(rest, " ")
	number, host, _ := strings.Cut(place, "@")
	d.line, _ = strconv.Atoi(number)
	d.value, d.site = cmp.Or(value, d.key), site(host)
	return d
}

// outranks reports whether a rule wins over an earlier one when both match.
func (d directive) outranks(earlier directive) bool {
	if len(d.key) == len(earlier.key) {
		return d.field == fieldAllow && earlier.field == fieldDisallow
	}
	return len(d.key) > len(earlier.key)
}
