package urllist

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

// Word processors and languages pair quotes in many ways, so any opening one
// goes with any closing one.
const (
	openingQuotes = "\"'`<“”„‘’‚«»‹「"
	closingQuotes = "\"'`>“”‘’«»›」"
)

// trim drops the blanks around text and makes those inside it plain spaces. It also drops
// the invisible marks that pasting leaves. Joiners stay, since some scripts spell words with them.
func trim(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\u200b', r == '\u2060', r == '\ufeff', r == '\u00ad':
			return -1
		case unicode.IsSpace(r):
			return ' '
		}
		return r
	}, strings.TrimFunc(text, isBlank))
}

func isBlank(r rune) bool {
	return unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) || r == '\x1a' // DOS's end of file
}

func unquote(text string) (inner string, quoted bool) {
	for {
		first, start := utf8.DecodeRuneInString(text)
		last, end := utf8.DecodeLastRuneInString(text[start:])
		if !strings.ContainsRune(openingQuotes, first) || !strings.ContainsRune(closingQuotes, last) {
			return text, quoted
		}
		text, quoted = strings.TrimFunc(text[start:len(text)-end], isBlank), true
	}
}

var (
	// Greedy, because a mistyped password may hold any character.
	password = regexp.MustCompile(`(?s)^((?:[^:@]*:/+)?[^:@]*:).*@`)
	token    = regexp.MustCompile(`(//)[^/:@]+@`)
	email    = regexp.MustCompile(`(?i)^mailto:[^:]*$`)
	noUser   = regexp.MustCompile(`^[^:@]*://[^:]*$`)
)

// printable returns text fit for an error: short, on one line, with no password.
func printable(text string) string {
	text = trim(text)
	if !email.MatchString(text) && !noUser.MatchString(text) {
		text = password.ReplaceAllString(text, "${1}xxxxx@")
	}
	return safetext.Clean(token.ReplaceAllString(text, "${1}xxxxx@"), 200)
}

func errorWithText(text string, cause error) error {
	return fmt.Errorf(`"%s": %w`, printable(text), cause)
}
