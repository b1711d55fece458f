package urllist

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/collycrawl/collycrawl/internal/text/peek"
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
