package pdf

import (
	"math"
	"unicode"
	"unicode/utf16"

	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

// A glyph is one printed character.
type glyph struct {
	box
	char rune
	// spaced says that the engine found a space before it.
	spaced bool
}

// Widths, as shares of a glyph's height.
const (
	// wordGap is the least by which a gap between words is wider than one between letters.
	wordGap = 0.12
	// maxSignGap is the most that digits and signs are taken to be spaced out.
	maxSignGap = 0.08
	// noGap is the most that may lie between glyphs which touch.
	noGap = 0.03
)

// spell returns the text of a line. Only in an upright one do the glyphs' places count.
func spell(glyphs []glyph, upright bool) string {
	var units []uint16
	for i, g := range glyphs {
		switch {
		case i == 0:
		case !upright && g.spaced, upright && startsWord(glyphs, i):
			units = append(units, ' ')
		case upright && isExponent(glyphs[i-1], g):
			units = append(units, '^') // 2 to the 64th must not become 264
		}
		if utf16.IsSurrogate(g.char) { // the engine gives the halves of a pair one by one
			units = append(units, uint16(g.char))
		} else {
			units = utf16.AppendRune(units, g.char)
		}
	}
	return safetext.Clean(string(utf16.Decode(units)), math.MaxInt)
}

// startsWord corrects the engine by where the glyphs stand. Ghostscript, for one, makes gaps
// between words out of letter spacing, and kerns letters with spaces that have no width.
func startsWord(glyphs []glyph, i int) bool {
	gapBefore := func(i int) float32 {
		if i < 1 || i >= len(glyphs) {
			return math.MaxFloat32
		}
		return glyphs[i].left - glyphs[i-1].right
	}
	g, gap := glyphs[i], gapBefore(i)
	if g.spaced {
		return max(gap, -gap) >= noGap*g.height()
	}
	// Letters that are spaced out for emphasis have the same gap beside them.
	letterGap := max(0, min(gapBefore(i-1), gapBefore(i+1)))
	if !unicode.IsLetter(g.char) || !unicode.IsLetter(glyphs[i-1].char) { // "1 2 3" is three numbers
		letterGap = min(letterGap, maxSignGap*g.height())
	}
	return gap-letterGap > wordGap*max(g.height(), g.right-g.left)
}

func isExponent(base, g glyph) bool {
	return unicode.IsDigit(base.char) && (unicode.IsDigit(g.char) || g.char == '-' || g.char == '−') &&
		g.bottom > base.bottom+base.height()/4
}
