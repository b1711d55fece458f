package pdf

import "slices"

// A box is a part of a page, in points from its lower left corner.
type box struct{ left, right, bottom, top float32 }

func (b box) height() float32 { return b.top - b.bottom }

func (b box) union(o box) box {
	return box{min(b.left, o.left), max(b.right, o.right), min(b.bottom, o.bottom), max(b.top, o.top)}
}

// sharesColumn reports whether one box stands over the other, at least in part.
func (b box) sharesColumn(o box) bool { return b.left < o.right && o.left < b.right }

// A line is one line of print.
type line struct {
	box
	text string
	// hyphenated says that its last word goes on in the next line.
	hyphenated bool
	// upright says that it is not turned, so that its box tells what is above and below it.
	upright bool
}

// A block is a run of lines with no gap between them: a paragraph, a heading or a table.
type block struct {
	box
	lines []line
}

func blocksOf(lines []line) (blocks []block) {
	for i, l := range lines {
		if i == 0 || !continues(lines[i-1], l) {
			blocks = append(blocks, block{box: l.box})
		}
		b := &blocks[len(blocks)-1]
		b.box, b.lines = b.union(l.box), append(b.lines, l)
	}
	return blocks
}

// continues reports whether next stands beside or right under the line before it.
func continues(before, next line) bool {
	if before.hyphenated || !before.upright || !next.upright {
		return before.upright == next.upright
	}
	gap := before.bottom - next.top
	return next.bottom < before.top && gap < min(before.height(), next.height())/2
}

// maxSortedBlocks bounds the cost of sorting a page. One with more is a map or a chart.
const maxSortedBlocks = 500

// inReadingOrder keeps the order in which a page was drawn, which nearly always follows its
// columns. But no block comes before one that stands above it, as a footer drawn first would.
func inReadingOrder(blocks []block) (sorted []block) {
	if len(blocks) > maxSortedBlocks {
		return blocks
	}
	isAbove := func(a, b block) bool {
		return a.lines[0].upright && b.lines[0].upright && a.bottom > b.top && a.sharesColumn(b.box)
	}
	// waitsFor counts the blocks above each one that are yet to be read.
	waitsFor := make([]int, len(blocks))
	for i := range blocks {
		for _, other := range blocks {
			if isAbove(other, blocks[i]) {
				waitsFor[i]++
			}
		}
	}
	for len(blocks) > 0 {
		next := max(0, slices.Index(waitsFor, 0)) // only boxes that are inside out can wait for each other
		sorted = append(sorted, blocks[next])
		blocks, waitsFor = slices.Delete(blocks, next, next+1), slices.Delete(waitsFor, next, next+1)
		for i := range blocks {
			if isAbove(sorted[len(sorted)-1], blocks[i]) {
				waitsFor[i]--
			}
		}
	}
	return sorted
}
