// Package markup splits HTML and XML into tokens, with time and memory that stay
// linear in the input.
//
// html.Tokenizer stores every attribute of a tag, at forty times its size, in a
// table that it clears at each later tag and never shrinks. So a long tag reaches
// it with only the attributes that the caller wants.
package markup

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// longTag is the size in bytes above which a start tag is shortened.
const longTag = 1 << 10

// ErrTooLong reports a token that passes the limit given to NewStream.
var ErrTooLong = errors.New("token is too long")

// A Tokenizer wraps an html.Tokenizer. What its methods return is valid until
// the next call of Next.
type Tokenizer struct {
	z      *html.Tokenizer
	in     input
	wanted []string
	cdata  bool

	raw, name  []byte
	plain      bool // the current token has not passed through z
	moreAttrs  bool
	attributes []Attribute
}

// New returns a Tokenizer for a document in memory. wanted names, in lower
// case, every attribute that will be asked for.
func New(document []byte, wanted ...string) *Tokenizer {
	t := &Tokenizer{in: input{window: *bytes.NewBuffer(document), err: io.EOF}, wanted: wanted}
	t.z = html.NewTokenizer(&t.in)
	return t
}

// NewStream is like New, but reads from r and fails at a token of maxToken bytes.
func NewStream(r io.Reader, maxToken int, wanted ...string) *Tokenizer {
	t := New(nil, wanted...)
	t.in = input{source: r, maxToken: maxToken}
	return t
}

// AllowCDATA makes a CDATA section text, as in XML, instead of a comment.
func (t *Tokenizer) AllowCDATA(allow bool) {
	t.cdata = allow
	t.z.AllowCDATA(allow)
}

// Next moves to the next token. After html.ErrorToken, Err gives the cause.
func (t *Tokenizer) Next() html.TokenType {
	t.attributes = t.attributes[:0]
	if t.in.fed == 0 && !t.in.inRawText {
		if kind, name, size := plainToken(t.in.window.Bytes()); size > 0 {
			t.raw, t.name, t.plain, t.moreAttrs = t.in.window.Next(size), name, true, kind == html.StartTagToken
			return kind
		}
	}
	t.plain = false
	kind := t.z.Next()
	size := len(t.z.Raw())
	if t.in.longTagSize > 0 {
		size = t.in.longTagSize
		kind = t.readShortened(t.in.window.Bytes()[:size])
	}
	t.raw = t.in.advance(size)
	t.name, t.moreAttrs = t.z.TagName()
	// Whoever wrote <script/> or <title/> meant it to end there, as in XHTML.
	t.in.inRawText = kind == html.StartTagToken && holdsRawText(atom.Lookup(t.name))
	if !t.in.inRawText {
		t.z.NextIsNotRawText()
	}
	return kind
}

// readShortened gives a new tokenizer tag, less the attributes that nobody wants.
func (t *Tokenizer) readShortened(tag []byte) html.TokenType {
	short := slices.Clone(tag[:nameEnd(tag)])
	missing := slices.Clone(t.wanted)
	_, selfClosing := ScanTag(tag, func(a Attribute) {
		i := slices.IndexFunc(missing, func(name string) bool { return strings.EqualFold(name, string(a.Name)) })
		if i >= 0 {
			missing = slices.Delete(missing, i, i+1) // the first of a name wins
			short = append(append(short, ' '), a.source...)
		}
	})
	if selfClosing {
		short = append(short, " /"...)
	}
	t.in.longTagSize, t.in.fed = 0, len(tag)
	t.z = html.NewTokenizer(io.MultiReader(bytes.NewReader(append(short, '>')), &t.in))
	t.z.AllowCDATA(t.cdata)
	return t.z.Next()
}

// holdsRawText leaves out noscript, because a crawler runs no scripts.
func holdsRawText(tag atom.Atom) bool {
	switch tag {
	case atom.Script, atom.Style, atom.Title, atom.Textarea, atom.Iframe, atom.Noembed, atom.Noframes, atom.Xmp, atom.Plaintext:
		return true
	}
	return false
}

// NextIsNotRawText reads what follows the current start tag as markup, even
// where HTML has text, as in a title.
func (t *Tokenizer) NextIsNotRawText() {
	t.in.inRawText = false
	t.z.NextIsNotRawText()
}

// Err returns the cause of an html.ErrorToken, which is io.EOF at the end.
func (t *Tokenizer) Err() error { return t.z.Err() }

// Raw returns the current token as the input spells it.
func (t *Tokenizer) Raw() []byte { return t.raw }

// Text returns a text, comment or doctype, unescaped by HTML's rules.
func (t *Tokenizer) Text() string {
	switch {
	case !t.plain:
		return string(t.z.Text())
	case t.name != nil:
		return ""
	}
	return plainText(t.raw)
}

// Name returns the current tag's name in lower case, or nil for another token.
func (t *Tokenizer) Name() []byte { return t.name }

// Attr returns the unescaped value of a wanted attribute, or "" if there is none.
func (t *Tokenizer) Attr(name string) string {
	value, _ := t.LookupAttr(name)
	return value
}

// LookupAttr is like Attr, and tells an absent attribute from an empty one.
func (t *Tokenizer) LookupAttr(name string) (value string, found bool) {
	if t.plain && t.moreAttrs {
		t.moreAttrs = false
		ScanTag(t.raw, func(a Attribute) { t.attributes = append(t.attributes, a) })
	}
	for t.moreAttrs {
		var a Attribute
		a.Name, a.Value, t.moreAttrs = t.z.TagAttr()
		t.attributes = append(t.attributes, a)
	}
	for _, a := range t.attributes {
		if len(a.Name) == len(name) && bytes.EqualFold(a.Name, []byte(name)) { // the length rules out "ſrc"
			return string(a.Value), true
		}
	}
	return "", false
}
