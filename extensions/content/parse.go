package content

import (
	"bytes"
	"fmt"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/collycrawl/collycrawl/internal/text/markup"
)

// Limits on one page. They count work, so a page passes them or not on every machine alike.
const (
	maxBytes      = 16 << 20
	maxDepth      = 256 // of elements, counting html and body
	maxTokens     = 1_500_000
	maxAttributes = 512       // of one tag
	maxReopened   = 2_000_000 // elements and attributes that the parser may copy
	maxClass      = 1024      // bytes of a class attribute that are read
	maxOutput     = 64 << 20  // bytes of Markdown or text, and of links to resolve
)

var errTooDeep = fmt.Errorf("%w: its elements are nested more than %d deep", ErrTooComplex, maxDepth)

// parse returns the tree that a browser would show, without comments and control characters.
func parse(page []byte, isXHTML bool) (*html.Node, error) {
	page, err := prepare(page, isXHTML)
	if err != nil {
		return nil, err
	}
	doc, err := html.ParseWithOptions(bytes.NewReader(page), html.ParseOptionEnableScripting(false))
	switch {
	case err != nil && strings.Contains(err.Error(), "open stack of elements"): // the parser's own limit has no type
		return nil, errTooDeep
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrTooComplex, err)
	}
	placeStreamed(doc)
	if !tidy(doc, maxDepth) {
		return nil, errTooDeep
	}
	return doc, nil
}

var voidElements = setOf("area base br col embed hr img input link meta param source track wbr")

// The parser copies all of a text to add a piece to it, which takes minutes for a page of stray
// end tags. So every so many pieces the text is cut with a node, which tidy takes out again.
const (
	piecesPerText = 256
	cutName       = "collycrawl-cut"
)

// prepare refuses, before the memory is spent, a page whose tree would be huge. It returns
// the page with what only XML allows, such as <script/> and CDATA, spelt as HTML.
func prepare(page []byte, isXHTML bool) ([]byte, error) {
	out := make([]byte, 0, len(page)+len(page)/32)
	tokens := markup.New(page)
	tokens.AllowCDATA(isXHTML)
	unclosed := unclosedTags{byName: map[atom.Atom][]string{}, copies: map[string]int{}}
	var count, reopened, texts, spaces int
	var inForeign, inRawText bool
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		raw, name := tokens.Raw(), atom.Lookup(tokens.Name())
		switch kind {
		case html.EndTagToken:
			unclosed.close(name)
			inForeign, inRawText = inForeign && name != atom.Svg && name != atom.Math, false
			out = append(out, raw...)
		case html.StartTagToken, html.SelfClosingTagToken:
			if countAttributes(raw) > maxAttributes {
				return nil, fmt.Errorf("%w: a tag has over %d attributes", ErrTooComplex, maxAttributes)
			}
			unclosed.open(name, raw)
			out = append(out, raw...)
			if inForeign = inForeign || kind == html.StartTagToken && (name == atom.Svg || name == atom.Math); inForeign {
				tokens.NextIsNotRawText() // as the parser does in SVG and MathML
			}
			if kind == html.StartTagToken {
				inRawText = inRawText || holdsRawText(name)
			} else if !inForeign && (holdsRawText(name) || isXHTML && !voidElements[name.String()]) {
				out = fmt.Appendf(out, "</%s>", tokens.Name())
				unclosed.close(name)
			}
		case html.TextToken:
			if isXHTML && !inRawText && bytes.HasPrefix(raw, []byte("<![CDATA[")) {
				raw = []byte(html.EscapeString(strings.TrimSuffix(string(raw[len("<![CDATA["):]), "]]>")))
			}
			out = append(out, raw...)
			if inRawText && !inForeign {
				break
			}
			if len(bytes.TrimSpace(raw)) == 0 {
				if spaces++; spaces%piecesPerText == 0 {
					out = append(out, "<!---->"...) // an element would end the head
				}
			} else if texts++; texts%piecesPerText == 0 {
				out = append(out, "<!----><wbr "+cutName+"/>"...) // a comment alone would not follow text out of a table
			}
		default:
			out = append(out, raw...)
		}
		if count++; count > maxTokens {
			return nil, fmt.Errorf("%w: over %d tags and texts", ErrTooComplex, maxTokens)
		}
		if reopened += unclosed.weight; reopened > maxReopened {
			return nil, fmt.Errorf("%w: too many formatting tags are left open", ErrTooComplex)
		}
	}
	return out, nil
}

func holdsRawText(name atom.Atom) bool {
	switch name {
	case atom.Script, atom.Style, atom.Title, atom.Textarea, atom.Iframe, atom.Noembed, atom.Noframes, atom.Xmp, atom.Plaintext:
		return true
	}
	return false
}

// tidy removes comments and cuts, and joins the texts round them. It reports whether the
// tree is within depth, and recurses no further, so any tree is safe.
func tidy(parent *html.Node, depth int) bool {
	walk(parent, func(n *html.Node) bool {
		if n.Type == html.CommentNode || n.Data == "wbr" && n.Type == html.ElementNode && hasAttr(n, cutName) {
			remove(n)
		}
		return false
	})
	for n := parent.FirstChild; n != nil; n = n.NextSibling {
		for i, a := range n.Attr {
			if a.Key == "class" { // it is read again for each child
				n.Attr[i].Val = a.Val[:min(len(a.Val), maxClass)]
			}
		}
		if n.Type == html.ElementNode && (depth == 0 || !tidy(n, depth-1)) {
			return false
		}
		if n.Type != html.TextNode || is(parent, "script", "style") {
			continue
		}
		pieces := []string{n.Data}
		for next := n.NextSibling; next != nil && next.Type == html.TextNode; next = n.NextSibling {
			pieces = append(pieces, next.Data)
			remove(next)
		}
		n.Data = withoutControls(strings.Join(pieces, ""))
	}
	return true
}

func countAttributes(tag []byte) (n int) {
	markup.ScanTag(tag, func(markup.Attribute) { n++ })
	return n
}

// weighTag is the cost of one copy of a tag, in nodes.
func weighTag(tag []byte) int { return 1 + countAttributes(tag) + len(tag)/256 }

// unclosedTags tracks open formatting tags such as b and font. The parser copies
// each distinct one into every later block, which can multiply a page's size.
type unclosedTags struct {
	byName map[atom.Atom][]string // the tags as written, innermost last
	copies map[string]int         // how often each is open
	weight int                    // of the distinct ones
}

func (u *unclosedTags) open(name atom.Atom, tag []byte) {
	switch name {
	case atom.A, atom.Nobr:
		u.close(name) // these do not nest
	case atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U:
	default:
		return
	}
	text := string(tag)
	u.byName[name] = append(u.byName[name], text)
	u.copies[text]++
	if u.copies[text] == 1 {
		u.weight += weighTag(tag)
	}
}

func (u *unclosedTags) close(name atom.Atom) {
	tags := u.byName[name]
	if len(tags) == 0 {
		return
	}
	text := tags[len(tags)-1]
	u.byName[name] = tags[:len(tags)-1]
	u.copies[text]--
	if u.copies[text] == 0 {
		delete(u.copies, text)
		u.weight -= weighTag([]byte(text))
	}
}
