package urllist

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/collycrawl/collycrawl/internal/text/peek"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/textenc"
)

const (
	maxLine    = 64 << 10 // bytes; a line must be shorter
	separators = ",;|"    // of columns, besides the tab
)

var (
	errLongLine = fmt.Errorf("the line is longer than %d KiB", maxLine>>10)
	errArchive  = errors.New("this is a workbook or an archive, not text: save it as CSV, or with one URL a line")

	// A URL may hold a comma, so in a line of a list a further cell shows only by
	// being quoted, a URL, a capitalised word or a date.
	nextColumn    = regexp.MustCompile(`"[,;|]|[,;|](?:"|(?i:https?://|www\.)|(?:\p{Lu}\p{Ll}+|\d{4}-\d\d-\d\d[\dT:.+Z-]*)(?:$|[,;|]))`)
	betweenQuotes = regexp.MustCompile(`[` + closingQuotes + `][,;|]+[` + openingQuotes + `]|"[,;|]`)
)

// Read streams a list of one URL a line, each read as by Parse. It skips blank
// lines and comments, and gives any other line that is not one URL to bad, with
// its number. The error says why r could not be read to its end.
//
// Of a table, such as a spreadsheet's export, it reads the one column that holds
// URLs. If that is ambiguous, it gives an error and no URL.
func Read(r io.Reader, each func(*url.URL), bad func(line int, err error)) error {
	sample, r := peek.Head(textenc.NewReader(r), maxLine)
	if bytes.HasPrefix(sample, []byte("PK\x03\x04")) {
		return errArchive
	}
	if l, isTable := layoutOf(textenc.ToLF(string(sample))); isTable {
		return readTable(r, l, each, bad)
	}
	return readLines(r, each, bad)
}

func readLines(r io.Reader, each func(*url.URL), bad func(line int, err error)) error {
	var hasURL, hasColumns bool
	lines := textenc.NewLineReader(r, maxLine)
	for {
		line, err := lines.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, textenc.ErrLongLine):
			bad(lines.Number, errLongLine)
			continue
		case err != nil:
			return fmt.Errorf("line %d: %w", lines.Number, err) // a cut URL would be another page's
		}
		if u, err := parseLine(line, hasColumns); err != nil {
			hasColumns = hasColumns || !hasURL && errors.Is(err, errColumns)
			bad(lines.Number, errorWithText(line, err))
		} else if u != nil {
			hasURL = true
			each(u)
		}
	}
}

// parseLine returns neither a URL nor an error for a line that holds nothing. With
// hasColumns, which says that the list began with a row of cells, any separator ends a cell.
func parseLine(line string, hasColumns bool) (*url.URL, error) {
	text, _, _ := strings.Cut(trim(line), " #") // without the space, the mark starts a fragment
	cell, quoted := unquote(strings.TrimFunc(text, func(r rune) bool { return isBlank(r) || strings.ContainsRune(separators, r) }))
	switch {
	case cell == "" || cell[0] == '#':
		return nil, nil
	case !strings.ContainsAny(cell, separators):
	case quoted && betweenQuotes.MatchString(cell), !quoted && (hasColumns || nextColumn.MatchString(cell)):
		return nil, errColumns
	}
	return parseSaved(cell)
}

// parseSaved parses a URL from a file. macOS may save "é" as "e" and an accent, which few
// sites mean, so the two are joined. A URL that has them apart can use percent signs.
func parseSaved(cell string) (*url.URL, error) { return parse(norm.NFC.String(cell)) }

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
