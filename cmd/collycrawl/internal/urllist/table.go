package urllist

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"

	"github.com/collycrawl/collycrawl/internal/text/textenc"
)

// Limits on a table, which is read whole before any URL is given.
const (
	// MaxTable is the most bytes.
	MaxTable = 128 << 20
	// MaxColumns is the most columns, as in Excel.
	MaxColumns = 1 << 14
)

var (
	errLargeTable = fmt.Errorf("a table may have %d MiB and %d columns: save its URLs alone, one a line", MaxTable>>20, MaxColumns)
	errAmbiguous  = errors.New("more than one column holds URLs")
	errExtraCells = errors.New("more cells than the table has columns (if a URL holds the separator, put it in quotes)")

	urlHeading = regexp.MustCompile(`(?i)url|link|site|page|address`)
)

// readTable is Read for a table.
func readTable(r io.Reader, l layout, each func(*url.URL), bad func(line int, err error)) error {
	var whole strings.Builder
	if _, err := io.Copy(&whole, io.LimitReader(r, MaxTable+1)); err != nil {
		return err
	}
	if whole.Len() > MaxTable || l.width > MaxColumns {
		return errLargeTable
	}
	text := textenc.ToLF(whole.String())
	column, err := l.urlColumn(text)
	if err != nil {
		return err
	}
	for r, err := range rowsOf(text, l.separator) {
		if err != nil {
			return err
		}
		if r.line < l.firstLine {
			continue
		}
		u, err := l.parseRow(r, column)
		if err != nil {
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

// A columnCount counts the cells of one column.
type columnCount struct {
	filled int
	urls   int
	// clear leaves out bare names: "report.pdf" and "J.Smith" pass for hosts too.
	clear int
}

// urlColumn returns the one column that holds URLs.
func (l layout) urlColumn(text string) (int, error) {
	counts, err := l.countCells(text)
	if err != nil {
		return 0, err
	}
	mostURLs, mostClear := 0, 0
	for _, c := range counts {
		mostURLs, mostClear = max(mostURLs, c.urls), max(mostClear, c.clear)
	}
	var column int
	var names []string
	for i, c := range counts {
		name, heading := fmt.Sprint("column ", i+1), ""
		if i < len(l.header) {
			heading = l.header[i]
			name += fmt.Sprintf(` ("%s")`, printable(heading))
		}
		// A column of notes may mention a URL here and there.
		holdsURLs := 2*c.urls > c.filled || c.urls == mostURLs || c.clear > 0 && c.clear == mostClear
		if holdsURLs && (c.clear > 0 || mostClear == 0 || urlHeading.MatchString(heading)) {
			column, names = i, append(names, name)
		}
	}
	if len(names) > 1 {
		return 0, fmt.Errorf("%w, such as %s and %s: save the list with only the one to crawl", errAmbiguous, names[0], names[1])
	}
	return column, nil
}

func (l layout) countCells(text string) ([]columnCount, error) {
	counts := make([]columnCount, l.width)
	for r, err := range rowsOf(text, l.separator) {
		if err != nil {
			return nil, err
		}
		if r.line < l.firstLine || len(r.cells) > l.width {
			continue
		}
		for i, cell := range r.cells {
			if cell != "" {
				counts[i].filled++
			}
			if isURL(cell) {
				counts[i].urls++
				if strings.Contains(cell, "/") || strings.HasPrefix(cell, "www.") {
					counts[i].clear++
				}
			}
		}
	}
	return counts, nil
}
