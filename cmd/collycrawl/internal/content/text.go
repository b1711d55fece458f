package content

import (
	"strings"

	"codeberg.org/readeck/go-readability/v2/render"
	"golang.org/x/net/html"
)

func toText(root *html.Node) string {
	root.InsertBefore(newElement("br"), root.FirstChild) // InnerText drops a space only after a line break
	for _, table := range dataTables(root) {
		for _, row := range outermost(table, isRow) {
			for i, cell := range outermost(row, isCell) {
				flattenCell(cell, func() *html.Node { return newText(" ") })
				// InnerText's tab is lost beside white space or an empty cell.
				rename(cell, "span")
				if i > 0 {
					cell.Parent.InsertBefore(newText(" | "), cell)
				}
			}
		}
	}
	return strings.TrimLeft(render.InnerText(root), "\n")
}
