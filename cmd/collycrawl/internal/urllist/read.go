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

	"golang.org/x/text/unicode/norm"

	"github.com/collycrawl/collycrawl/internal/text/peek"
	"github.com/collycrawl/collycrawl/internal/text/textenc"
)

// MaxLine is the length, in bytes, from which a line is too long.
const MaxLine = 64 << 10

const separators = ",;|"

var (
	errLongLine = fmt.Errorf("the line is longer than %d KiB", MaxLine>>10)
	errArchive  = errors.New("this is a workbook or an archive, not text: save it as CSV, or with one URL a line")

	headerRow     = regexp.MustCompile(`^"?[\pL_][\pL\d_ -]*"?([,;|])[,;|\pL\d_ "-]*[\pL\d]"?$`)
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
	sample, r := peek.Head(textenc.NewReader(r), MaxLine)
	if bytes.HasPrefix(sample, []byte("PK\x03\x04")) {
		return errArchive
	}
	if l, isTable := layoutOf(textenc.ToLF(string(sample))); isTable {
		return readTable(r, l, each, bad)
	}
	return readLines(r, each, bad)
}

func readLines(r io.Reader, each func(*url.URL), bad func(line int, err error)) error {
	var list list
	lines := textenc.NewLineReader(r, MaxLine)
	for {
		line, err := lines.Next()
		isLong := errors.Is(err, textenc.ErrLongLine)
		if isLong {
			err = lines.SkipRest()
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("line %d: %w", lines.Number, err) // a cut URL would be another page's
		case isLong:
			bad(lines.Number, errLongLine)
			continue
		}
		if u, err := list.parseLine(line); err != nil {
			bad(lines.Number, errorWithText(line, err))
		} else if u != nil {
			each(u)
		}
	}
}

type list struct {
	started   bool
	separator string // between columns, if a row before the first URL had some
}

// parseLine returns neither a URL nor an error for a line that holds nothing.
func (l *list) parseLine(line string) (*url.URL, error) {
	text := strings.TrimFunc(withoutComment(trim(line)), func(r rune) bool {
		return isBlank(r) || strings.ContainsRune(separators, r)
	})
	cell, quoted := unquote(text)
	if cell == "" || cell[0] == '#' {
		return nil, nil
	}
	if !l.started {
		if header := headerRow.FindStringSubmatch(text); header != nil {
			l.separator = header[1]
		}
	}
	if l.hasColumns(cell, quoted) {
		if !l.started && l.separator == "" {
			last := strings.LastIndexAny(cell, separators)
			l.separator = cell[last : last+1]
		}
		return nil, errColumns
	}
	u, err := parseSaved(cell)
	l.started = l.started || err == nil
	return u, err
}

// parseSaved joins the accents that macOS saves apart from their letters, as few
// URLs have them. One that does can spell them with percent signs.
func parseSaved(cell string) (*url.URL, error) { return parse(norm.NFC.String(cell)) }

// hasColumns tells a row of cells from a URL that has a comma in it. Until the
// separator is known, a cell shows by being quoted, a URL, a capitalised word or a date.
func (l *list) hasColumns(cell string, quoted bool) bool {
	switch {
	case !strings.ContainsAny(cell, separators):
		return false
	case quoted:
		return betweenQuotes.MatchString(cell)
	}
	return nextColumn.MatchString(cell) || l.separator != "" && strings.Contains(cell, l.separator)
}

// withoutComment needs a blank before the mark, which otherwise starts a fragment.
func withoutComment(line string) string {
	afterBlank := true
	for i, r := range line {
		if r == '#' && afterBlank {
			return line[:i]
		}
		afterBlank = unicode.IsSpace(r)
	}
	return line
}
