package content

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/collycrawl/collycrawl/internal/text/markup"
)

// Limits on one page.
const (
	// MaxBytes is the largest body.
	MaxBytes = 16 << 20
	// MaxDepth is the deepest nesting of elements, counting html and body.
	MaxDepth = 256
	// MaxNodes is the most elements, comments and pieces of text.
	MaxNodes = 1_000_000
	// MaxCells is the most cells in all Markdown tables, with those that fill short rows.
	MaxCells = 1_000_000
	// MaxTime ends a conversion that the other limits let through. It is the only
	// limit that depends on the machine, and it never gives a partial result.
	MaxTime = 20 * time.Second
)

// Limits on the ways in which a small page can cost much. No real page is near them.
const (
	maxAttributes = 512       // of one tag
	maxReopened   = 2_000_000 // elements and attributes that the parser may copy
	maxIndents    = 8_000_000 // lines, times the lists and quotes around each
	maxLinkBytes  = 64 << 20  // all links, once absolute
)

var errTooSlow = fmt.Errorf("%w: stopped after %v", ErrTooComplex, MaxTime)

// stopIfDone unwinds to convertHTML once ctx has ended. The libraries cannot be
// cancelled, so it is called from their hooks, which cannot return an error.
func stopIfDone(ctx context.Context) {
	if err := ctx.Err(); err != nil {
		panic(err)
	}
}

// parse returns the tree of a page that is within the limits.
func parse(ctx context.Context, page string) (*html.Node, error) {
	if err := checkTokens(page); err != nil {
		return nil, err
	}
	doc, err := html.Parse(stoppableReader{ctx, strings.NewReader(page)})
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil && strings.Contains(err.Error(), "open stack of elements"): // the parser's own limit has no type
		return nil, ErrTooDeep
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrFailed, err)
	case deeperThan(doc, MaxDepth):
		return nil, ErrTooDeep
	case countNodes(doc) > MaxNodes:
		return nil, errTooManyNodes
	}
	return doc, nil
}

var errTooManyNodes = fmt.Errorf("%w: over %d nodes", ErrTooComplex, MaxNodes)

// checkTokens refuses, before the memory is spent, a page whose tree would be huge.
func checkTokens(page string) error {
	tokens := markup.New([]byte(page))
	unclosed := unclosedTags{byName: map[atom.Atom][]string{}, copies: map[string]int{}}
	var nodes, reopened int
	var hasForeign bool
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		name := atom.Lookup(tokens.Name())
		if kind == html.EndTagToken {
			unclosed.close(name)
			hasForeign = hasForeign && name != atom.Svg && name != atom.Math
			continue
		}
		if kind == html.StartTagToken || kind == html.SelfClosingTagToken {
			if countAttributes(tokens.Raw()) > maxAttributes {
				return fmt.Errorf("%w: a tag has over %d attributes", ErrTooComplex, maxAttributes)
			}
			unclosed.open(name, tokens.Raw())
			hasForeign = hasForeign || name == atom.Svg || name == atom.Math
			if hasForeign {
				tokens.NextIsNotRawText() // as the parser does in SVG and MathML
			}
		}
		nodes++
		reopened += unclosed.weight
		switch {
		case nodes > MaxNodes:
			return errTooManyNodes
		case reopened > maxReopened:
			return fmt.Errorf("%w: too many formatting tags are left open", ErrTooComplex)
		}
	}
	return nil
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

// stoppableReader gives little at a time, so that the parser soon sees ctx end.
type stoppableReader struct {
	ctx    context.Context
	source io.Reader
}

func (r stoppableReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.source.Read(p[:min(len(p), 1024)])
}

// deeperThan recurses no further than the limit, so any tree is safe.
func deeperThan(n *html.Node, limit int) bool {
	for child := range n.ChildNodes() {
		if child.Type == html.ElementNode && (limit == 0 || deeperThan(child, limit-1)) {
			return true
		}
	}
	return false
}
