package urllist

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/collycrawl/collycrawl/internal/text/textenc"
)

// Limits on a table, which is read whole before any URL is given.
const (
	maxTable   = 128 << 20 // bytes
	maxColumns = 1 << 14   // as in Excel
)

var (
	errLargeTable = fmt.Errorf("a table may have %d MiB and %d columns: save its URLs alone, one a line", maxTable>>20, maxColumns)
	errExtraCells = errors.New("more cells than the table has columns (if a URL holds the separator, put it in quotes)")

	urlHeading = regexp.MustCompile(`(?i)url|link|site|page|address`)
)

// readTable is Read for a table.
func readTable(r io.Reader, l layout, each func(*url.URL), bad func(line int, err error)) error {
	var whole strings.Builder
	if _, err := io.Copy(&whole, io.LimitReader(r, maxTable+1)); err != nil {
		return err
	}
	if whole.Len() > maxTable || l.width > maxColumns {
		return errLargeTable
	}
	text := textenc.ToLF(whole.String())
	column, err := l.urlColumn(text)
	if err != nil {
		return err
	}
	for r, err := range l.rows(text) {
		if err != nil {
			return err
		}
		if u, err := l.parseRow(r, column); err != nil {
			bad(r.line, errorWithText(strings.Join(r.cells, string(l.separator)), err))
		} else {
			each(u)
		}
	}
	return nil
}

func (l layout) parseRow(r row, column int) (*url.URL, error) {
	switch {
	case len(r.cells) > l.width:
		return nil, errExtraCells
	case len(r.cells) <= column:
		return nil, errEmpty
	}
	return parseSaved(r.cells[column])
}

// A columnCount counts the cells of one column that are filled, that pass for URLs, and
// that surely are URLs. Bare names are not sure: "report.pdf" and "J.Smith" pass for hosts too.
type columnCount struct{ filled, urls, sure int }

// urlColumn returns the one column that holds URLs.
func (l layout) urlColumn(text string) (column int, err error) {
	counts := make([]columnCount, l.width)
	var most columnCount
	for r, err := range l.rows(text) {
		if err != nil {
			return 0, err
		}
		for i, cell := range r.cells {
			if cell == "" || len(r.cells) > l.width {
				continue
			}
			c := &counts[i]
			c.filled++
			if isURL(cell) {
				c.urls++
				if strings.Contains(cell, "/") || strings.HasPrefix(cell, "www.") {
					c.sure++
				}
			}
			most.urls, most.sure = max(most.urls, c.urls), max(most.sure, c.sure)
		}
	}
	var names []string
	for i, c := range counts {
		name, heading := fmt.Sprint("column ", i+1), ""
		if i < len(l.header) {
			heading = l.header[i]
			name += fmt.Sprintf(` ("%s")`, printable(heading))
		}
		// A column of notes may mention a URL here and there.
		holdsURLs := 2*c.urls > c.filled || c.urls == most.urls || c.sure > 0 && c.sure == most.sure
		if holdsURLs && (c.sure > 0 || most.sure == 0 || urlHeading.MatchString(heading)) {
			column, names = i, append(names, name)
		}
	}
	if len(names) > 1 {
		return 0, fmt.Errorf("more than one column holds URLs, such as %s and %s: save the list with only the one to crawl", names[0], names[1])
	}
	return column, nil
}

// A row is one record of a table, without the empty cells at its end.
type row struct {
	line  int
	cells []string
	width int // with those cells
}

// rows splits text into rows from l.firstLine on, less blank ones and comments. It ends at an error.
func (l layout) rows(text string) iter.Seq2[row, error] {
	newReader := func(text string, lazyQuotes bool) *csv.Reader {
		r := csv.NewReader(strings.NewReader(text))
		r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.TrimLeadingSpace = l.separator, -1, lazyQuotes, l.separator != '\t'
		return r
	}
	return func(yield func(row, error) bool) {
		for r := newReader(text, false); ; {
			start := r.InputOffset()
			cells, err := r.Read()
			var line int
			switch fault, _ := errors.AsType[*csv.ParseError](err); {
			case errors.Is(err, io.EOF):
				return
			case err == nil:
				line, _ = r.FieldPos(0)
			case fault != nil && fault.Line == fault.StartLine:
				// Only one line is read leniently: a stray quote could swallow all that follow.
				line = fault.Line
				cells, err = newReader(text[start:r.InputOffset()], true).Read()
			}
			if err != nil {
				yield(row{}, err)
				return
			}
			if next := newRow(line, cells); line >= l.firstLine && !next.isComment() && !yield(next, nil) {
				return
			}
		}
	}
}

func newRow(line int, cells []string) row {
	r := row{line: line, cells: cells, width: len(cells)}
	for i, cell := range cells {
		cells[i], _ = unquote(trim(cell))
	}
	for len(r.cells) > 0 && r.cells[len(r.cells)-1] == "" {
		r.cells = r.cells[:len(r.cells)-1]
	}
	return r
}

// isComment also holds for a blank row. A lone "#" heads a column of row numbers.
func (r row) isComment() bool {
	if len(r.cells) == 0 {
		return true
	}
	first := r.cells[0]
	return strings.HasPrefix(first, "#") && (len(r.cells) == 1 || strings.Trim(first, "#0123456789") != "")
}

// isBetterHeader reports whether r, which has no URL, is the header rather than the earlier
// candidate. A title above the header has fewer cells, and a bad row below it has no word such as "URL".
func (r row) isBetterHeader(header []string) bool {
	return len(r.cells) > max(1, len(header)) || len(r.cells) == len(header) && slices.ContainsFunc(r.cells, urlHeading.MatchString)
}

func isURL(cell string) bool {
	_, err := parse(cell)
	return err == nil
}

// A layout says how a table is written.
type layout struct {
	separator rune
	firstLine int // of the first row after any title and header
	width     int
	header    []string // nil if there is none
}

// layoutOf returns the layout of a file that starts with sample, if it is a table.
func layoutOf(sample string) (best layout, isTable bool) {
	most := 0
	for _, separator := range "\t;|," { // the rarest in ordinary cells wins a tie
		if l, rows := tryLayout(sample, separator); rows > most {
			best, most = l, rows
		}
	}
	return best, most > 0
}

// tryLayout returns the layout with that separator, and how many rows with URLs
// fit it. That is 0 if the file is better read as a list, whose URLs may hold commas.
func tryLayout(sample string, separator rune) (l layout, fitting int) {
	l.separator = separator
	withURL := 0
	for r, err := range l.rows(sample) {
		switch {
		case err != nil:
		case !slices.ContainsFunc(r.cells, isURL):
			if withURL == 0 && r.isBetterHeader(l.header) {
				l.header, l.width, l.firstLine = r.cells, r.width, r.line+1
			}
		default:
			if withURL == 0 && l.header == nil {
				if len(r.cells) < 2 || separator != '\t' && isURL(r.cells[0]) {
					return l, 0
				}
				l.width, l.firstLine = r.width, r.line
			}
			withURL++
			if r.width > 1 && len(r.cells) <= l.width {
				fitting++
			}
		}
	}
	if 2*fitting <= withURL {
		return l, 0
	}
	return l, fitting
}
