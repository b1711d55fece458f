package robots

import (
	"cmp"
	"strconv"
	"strings"
)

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
