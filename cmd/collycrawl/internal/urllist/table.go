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
