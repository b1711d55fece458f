package pdf

import (
	"math"
	"unicode"

	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
)

// brokenWord is the engine's sign for a hyphen at the end of a line. No line break follows it.
const brokenWord = 2

// readLines returns the lines of a page that hold text, in the order in which the PDF draws them.
func (r *reader) readLines(page requests.Page) ([]line, error) {
	loaded, err := r.engine.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})
	if err != nil {
		return nil, err
	}
	count, err := r.engine.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: loaded.TextPage})
	if err != nil {
		return nil, err
	}
	t := textPage{engine: r.engine, page: loaded.TextPage}
	var lines []line
	for next := 0; next < count.Count && t.err == nil; {
		var l line
		if l, next = t.lineFrom(next, count.Count); l.text != "" {
			lines = append(lines, l)
		}
		if err := r.spend(len(l.text)); err != nil {
			return nil, err
		}
	}
	if t.err != nil {
		return nil, t.err
	}
	_, err = r.engine.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: loaded.TextPage})
	return lines, err
}

// textPage asks the engine about a page's characters. After an error, which it keeps, the answers are zero.
type textPage struct {
	engine engine
	page   references.FPDF_TEXTPAGE
	err    error
}

// lineFrom reads the line that begins with the character at start, and returns where the next begins.
func (t *textPage) lineFrom(start, end int) (l line, next int) {
	var glyphs []glyph
	spaced := false
	for next = start; next < end && !l.hyphenated && t.err == nil; {
		i, char := next, t.char(next)
		if next++; char == '\n' {
			break
		}
		if char == 0 || unicode.IsSpace(char) {
			spaced = spaced || char != 0
			continue
		}
		if char == brokenWord && t.isHyphen(i) {
			l.hyphenated, char = true, '-'
		}
		g := glyph{t.box(i), char, spaced}
		if glyphs == nil {
			l.box, l.upright = g.box, t.isUpright(i)
		}
		l.box, glyphs, spaced = l.union(g.box), append(glyphs, g), false
	}
	l.text = spell(glyphs, l.upright)
	return l, next
}

func (t *textPage) ok(err error) bool {
	if t.err == nil {
		t.err = err
	}
	return t.err == nil
}

func (t *textPage) char(i int) rune {
	got, err := t.engine.FPDFText_GetUnicode(&requests.FPDFText_GetUnicode{TextPage: t.page, Index: i})
	if !t.ok(err) {
		return 0
	}
	return rune(got.Unicode)
}

func (t *textPage) box(i int) box {
	got, err := t.engine.FPDFText_GetLooseCharBox(&requests.FPDFText_GetLooseCharBox{TextPage: t.page, Index: i})
	if !t.ok(err) {
		return box{}
	}
	return box{left: got.Rect.Left, right: got.Rect.Right, bottom: got.Rect.Bottom, top: got.Rect.Top}
}

func (t *textPage) isHyphen(i int) bool {
	got, err := t.engine.FPDFText_IsHyphen(&requests.FPDFText_IsHyphen{TextPage: t.page, Index: i})
	return t.ok(err) && got.IsHyphen
}

// isUpright allows for text that is slanted to look like italics.
func (t *textPage) isUpright(i int) bool {
	got, err := t.engine.FPDFText_GetCharAngle(&requests.FPDFText_GetCharAngle{TextPage: t.page, Index: i})
	return t.ok(err) && math.Cos(float64(got.CharAngle)) > 0.9
}
