package urllist

import (
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
)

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
