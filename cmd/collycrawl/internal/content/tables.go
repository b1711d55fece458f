package content

import (
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/net/html"
)

// maxColumns is HTML's own limit on a colspan.
const maxColumns = 1000

var (
	isTable     = named("table")
	isRow       = named("tr")
	isCell      = named("td", "th")
	isTablePart = named("table", "caption", "thead", "tbody", "tfoot", "tr", "td", "th")
	isCellBlock = named("p", "div", "ul", "ol", "li", "dl", "dt", "dd", "blockquote", "hr", "br", "h1", "h2", "h3", "h4", "h5", "h6")
)

// dataTables returns the tables that can be written one row to a line, and turns
// the others into plain blocks, so that what their cells hold keeps its form.
func dataTables(root *html.Node) (tables []*html.Node) {
	walk(root, func(n *html.Node) bool {
		switch {
		case isTable(n) && holdsData(n):
			tables = append(tables, n)
			return false
		case isTablePart(n):
			rename(n, "div")
		}
		return true
	})
	return tables
}

func holdsData(table *html.Node) bool {
	switch {
	case roleOf(table) == "presentation", contains(table, "table", "pre"):
		return false
	case contains(table, "th"):
		return true
	}
	return len(outermost(table, isCell)) > 1 && !contains(table, "h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "blockquote")
}

// flattenCell makes the blocks in a cell inline, with a separator between their texts.
func flattenCell(cell *html.Node, separator func() *html.Node) {
	var hasText, atBreak bool
	var visit func(*html.Node) bool
	visit = func(n *html.Node) bool {
		switch {
		case isCellBlock(n):
			rename(n, "span")
			atBreak = true
			walk(n, visit)
			atBreak = true
			return false
		case n.Type == html.TextNode && oneLine(n.Data) != "":
			if hasText && atBreak {
				n.Parent.InsertBefore(separator(), n)
			}
			hasText, atBreak = true, false
		}
		return true
	}
	walk(cell, visit)
}

// fitSpans cuts a table's spans to its real size, and drops them if the table would
// still pass room cells. It returns how many cells the table takes.
func fitSpans(table *html.Node, room int) (int, error) {
	var rows [][]*html.Node
	columns := 0
	for _, row := range outermost(table, isRow) {
		cells := outermost(row, isCell)
		rows = append(rows, cells)
		columns = max(columns, len(cells))
	}
	if len(rows) == 0 {
		return 0, nil
	}
	widest := room / len(rows)
	if columns > widest {
		return 0, fmt.Errorf("%w: its tables have over %d cells", ErrTooComplex, MaxCells)
	}
	if width, fits := clampSpans(rows, columns, min(widest, maxColumns)); fits {
		return width * len(rows), nil
	}
	for _, cell := range slices.Concat(rows...) {
		deleteAttr(cell, "colspan")
		deleteAttr(cell, "rowspan")
	}
	return columns * len(rows), nil
}

// clampSpans returns the table's width with its spans, unless that passes widest.
func clampSpans(rows [][]*html.Node, columns, widest int) (width int, fits bool) {
	widths := make([]int, len(rows))
	for y, cells := range rows {
		for _, cell := range cells {
			across := clampSpan(cell, "colspan", columns)
			for down := range clampSpan(cell, "rowspan", len(rows)-y) {
				widths[y+down] += across
				if widths[y+down] > widest {
					return 0, false
				}
			}
		}
	}
	return slices.Max(widths), true
}

func clampSpan(cell *html.Node, key string, limit int) int {
	span, _ := strconv.Atoi(attr(cell, key)) // 0 if it is no number
	if span > limit {
		setAttr(cell, key, strconv.Itoa(limit))
	}
	return max(1, min(span, limit))
}
