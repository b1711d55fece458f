package content

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

// rowsOf returns a table's own rows as a browser orders them: the foot comes last.
func rowsOf(table *html.Node) []*html.Node {
	var rows, foot []*html.Node
	for _, row := range outermost(table, named("tr", "table")) {
		if row.Data == "tr" && is(row.Parent, "tfoot") {
			foot = append(foot, row)
		} else if row.Data == "tr" {
			rows = append(rows, row)
		}
	}
	return append(rows, foot...)
}

func cellsOf(row *html.Node) []*html.Node { return outermost(row, named("td", "th")) }

// holdsData tells a table of values from one that only lays a page out.
func holdsData(table *html.Node) bool {
	rows := rowsOf(table)
	var columns int
	var hasHeader bool
	for _, row := range rows {
		cells := cellsOf(row)
		columns, hasHeader = max(columns, len(cells)), hasHeader || slices.ContainsFunc(cells, named("th"))
	}
	switch role := roleOf(table); {
	case role == "presentation", role == "none", columns < 2:
		return false
	case hasHeader && len(rows) > 1:
		return true
	case len(rows) == 1:
		return find(table, func(n *html.Node) bool {
			return isBlock(n) && !is(n, "tbody", "thead", "tr", "td", "th", "caption") || n.Data == "br"
		}) == nil
	}
	return !contains(table, "table", "h1", "h2", "h3", "h4", "h5", "h6", "form") && find(table, isLongCell) == nil
}

// isLongCell reports whether n is a cell with more text than a value has.
func isLongCell(n *html.Node) bool { return n.Data == "td" && len(textOf(n)) > 2000 }

// undoLayout turns a table into blocks. Cells that hold only a few words stay on their row's line.
func undoLayout(table *html.Node) {
	for _, row := range rowsOf(table) {
		cells := cellsOf(row)
		name := "label"
		if slices.ContainsFunc(cells, func(cell *html.Node) bool { return find(cell, isBlock) != nil || contains(cell, "br") }) {
			name = "div"
		}
		for _, cell := range cells {
			cell.Data = name
			surround(cell, " ", " ")
		}
		row.Data = "div"
	}
	table.Data = "div"
}

// maxSpan is HTML's own limit on a colspan.
const maxSpan = 1000

// gridOf puts each cell in its row and column. The places that a span covers are nil. It stops,
// with fits false, once the grid has more places than room.
func gridOf(rows []*html.Node, room int) (grid [][]*html.Node, width int, fits bool) {
	var coveredUntil []int // for each column, the first row that no cell above reaches
	for y, row := range rows {
		if y > 0 && row.Parent != rows[y-1].Parent { // a span ends with its group of rows
			clear(coveredUntil)
		}
		var line []*html.Node
		x := 0
		for _, cell := range cellsOf(row) {
			for x < len(coveredUntil) && coveredUntil[x] > y {
				x++
			}
			line = append(append(line, make([]*html.Node, x-len(line))...), cell)
			down := spanOf(cell, "rowspan", len(rows))
			if attr(cell, "rowspan") == "0" {
				down = len(rows)
			}
			for range spanOf(cell, "colspan", maxSpan) {
				if x == len(coveredUntil) {
					coveredUntil = append(coveredUntil, 0)
				}
				coveredUntil[x] = y + down
				x++
			}
			if x*len(rows) > room {
				return nil, 0, false
			}
		}
		grid, width = append(grid, line), max(width, len(line))
	}
	return withoutEmptyColumns(grid, width)
}

// withoutEmptyColumns drops the columns in which no cell starts, as a colspan that is too large makes them.
func withoutEmptyColumns(grid [][]*html.Node, width int) ([][]*html.Node, int, bool) {
	isUsed := make([]bool, width)
	for _, line := range grid {
		for x, cell := range line {
			isUsed[x] = isUsed[x] || cell != nil
		}
	}
	width = 0
	for y, line := range grid {
		grid[y] = line[:0]
		for x, cell := range line {
			if isUsed[x] {
				grid[y] = append(grid[y], cell)
			}
		}
		width = max(width, len(grid[y]))
	}
	return grid, width, true
}

func spanOf(cell *html.Node, key string, limit int) int {
	span, _ := strconv.Atoi(strings.TrimSpace(attr(cell, key))) // 0 if it is no number
	return max(1, min(span, limit))
}

// isHeaderRow reports whether a table's first row names its columns.
func isHeaderRow(row *html.Node) bool {
	cells := cellsOf(row)
	return is(row.Parent, "thead") || slices.ContainsFunc(cells, named("th")) &&
		!slices.ContainsFunc(cells, func(cell *html.Node) bool { return cell.Data == "td" && !isBlank(cell) })
}

func (w *writer) table(table *html.Node) {
	for _, n := range children(table) {
		if n.Data == "caption" {
			w.node(n)
		}
	}
	rows := rowsOf(table)
	const bytesPerPlace = 16 // of memory, which limits all tables to four million places
	grid, width, fits := gridOf(rows, w.room/bytesPerPlace)
	if !fits {
		w.room = -1
		return
	}
	w.room -= width * len(rows) * (bytesPerPlace - len(" | "))
	if width == 0 {
		return
	}
	w.separate(blankLine)
	rule := "|" + strings.Repeat("---|", width)
	hasHeader := isHeaderRow(rows[0])
	if w.isMarkdown() && !hasHeader { // Markdown has no table without one
		w.line("|" + strings.Repeat("  |", width))
		w.line(rule)
	}
	for y, cells := range grid {
		texts := make([]string, width)
		for x, cell := range cells {
			if cell != nil {
				texts[x] = w.inOneLine(cell, inCell)
			}
		}
		row := strings.Join(texts, " | ")
		switch isHeader := y == 0 && hasHeader; {
		case !isHeader && !slices.ContainsFunc(texts, func(text string) bool { return text != "" }):
		case !w.isMarkdown():
			w.line(strings.TrimSpace(row))
		case isHeader:
			w.line("| " + row + " |")
			w.line(rule)
		default:
			w.line("| " + row + " |")
		}
	}
	w.separate(blankLine)
}
