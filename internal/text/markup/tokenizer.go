// Package markup splits HTML and XML into tokens, with time and memory that stay
// linear in the input.
//
// It gives the tokens that html.Tokenizer gives, but finds tags and text itself, for
// two reasons. html.Tokenizer takes over twice as long, which a crawl of many hosts
// feels. And it stores every attribute of a tag, at forty times its size, in a table
// that it never shrinks. Whatever is intricate is still left to it: comments,
// doctypes, CDATA, raw text and character references.
package markup

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"golang.org/x/net/html"
)

const minFill = 16 << 10

// ErrTooLong reports a token that passes the limit given to NewStream.
var ErrTooLong = errors.New("token is too long")

// A Tokenizer reads one document. What its methods return is valid until the next call of Next.
type Tokenizer struct {
	source   io.Reader
	maxToken int
	window   bytes.Buffer // the input that follows the current token, as far as it has been read
	err      error        // what follows window; nil while source has more
	wanted   []string
	cdata    bool
	rawTag   string // the element, such as "script", whose raw text comes next
	library  library

	// Of the current token:
	raw, name  []byte
	attributes []Attribute // those that are wanted, without repeats
	inLibrary  bool        // whether library has read it
}

// New returns a Tokenizer for a document in memory. wanted names, in lower
// case, every attribute that will be asked for.
func New(document []byte, wanted ...string) *Tokenizer {
	return &Tokenizer{window: *bytes.NewBuffer(document), err: io.EOF, wanted: wanted}
}

// NewStream is like New, but reads from r and fails at a token of maxToken bytes.
func NewStream(r io.Reader, maxToken int, wanted ...string) *Tokenizer {
	t := New(nil, wanted...)
	t.source, t.maxToken, t.err = r, maxToken, nil
	return t
}

// AllowCDATA makes a CDATA section text, as in XML, instead of a comment.
func (t *Tokenizer) AllowCDATA(allow bool) { t.cdata = allow }

// NextIsNotRawText reads what follows the current start tag as markup, even
// where HTML has text, as in a title.
func (t *Tokenizer) NextIsNotRawText() { t.rawTag = "" }

// Next moves to the next token. After html.ErrorToken, Err gives the cause.
func (t *Tokenizer) Next() html.TokenType {
	kind, size := t.scan(t.window.Bytes())
	for t.err == nil && (kind == html.ErrorToken || size == t.window.Len()) { // the token may go on
		t.fill()
		kind, size = t.scan(t.window.Bytes())
	}
	t.raw, t.rawTag = t.window.Next(size), ""
	// Whoever wrote <script/> or <title/> meant it to end there, as in XHTML.
	if kind == html.StartTagToken && holdsRawText(string(t.name)) {
		t.rawTag = string(t.name)
	}
	return kind
}

// fill doubles the window, which keeps the repeated scans of one token linear.
func (t *Tokenizer) fill() {
	if size := t.window.Len(); size < t.maxToken {
		_, t.err = io.CopyN(&t.window, t.source, int64(min(max(size, minFill), t.maxToken-size)))
	} else {
		t.err = ErrTooLong
	}
}

// scan reads the token that b begins with. It is an html.ErrorToken if b is empty or ends inside a tag.
func (t *Tokenizer) scan(b []byte) (kind html.TokenType, size int) {
	t.name, t.attributes, t.inLibrary = nil, t.attributes[:0], false
	switch {
	case len(b) == 0:
		return html.ErrorToken, 0
	case t.rawTag != "":
	case !startsWithMarkup(b):
		return html.TextToken, textSize(b)
	case isLetter(b[1]):
		return t.scanStartTag(b)
	case b[1] == '/' && len(b) > 2 && isLetter(b[2]):
		if size, _ = ScanTag(b[1:], func(Attribute) {}); size < 0 {
			return html.ErrorToken, 0
		}
		t.name = t.tagName(b[1:])
		return html.EndTagToken, 1 + size
	}
	if t.rawTag != "" {
		t.library.tag([]byte(t.rawTag)) // tells it which end tag to look for
		t.library.input = b
	} else {
		t.library.start(b).AllowCDATA(t.cdata)
	}
	kind, t.inLibrary = t.library.Next(), true
	t.name, _ = t.library.TagName()
	return kind, len(t.library.Raw())
}

// tagName is rawName as HTML reads it.
func (t *Tokenizer) tagName(tag []byte) []byte {
	name := rawName(tag)
	if slices.ContainsFunc(name, func(c byte) bool { return 'A' <= c && c <= 'Z' || c == 0 }) {
		return []byte(t.library.tag(name).Data)
	}
	return name
}

func (t *Tokenizer) scanStartTag(b []byte) (html.TokenType, int) {
	size, selfClosing := ScanTag(b, func(a Attribute) {
		for _, name := range t.wanted {
			if a.is(name) && t.find(name) == nil {
				t.attributes = append(t.attributes, a)
			}
		}
	})
	if size < 0 {
		return html.ErrorToken, 0
	}
	t.name = t.tagName(b)
	if selfClosing {
		return html.SelfClosingTagToken, size
	}
	return html.StartTagToken, size
}

// holdsRawText leaves out noscript, because a crawler runs no scripts.
func holdsRawText(tag string) bool {
	switch tag {
	case "script", "style", "title", "textarea", "iframe", "noembed", "noframes", "xmp", "plaintext":
		return true
	}
	return false
}

// Err returns the cause of an html.ErrorToken, which is io.EOF at the end.
func (t *Tokenizer) Err() error { return t.err }

// Raw returns the current token as the input spells it.
func (t *Tokenizer) Raw() []byte { return t.raw }

// Name returns the current tag's name in lower case, or nil for another token.
func (t *Tokenizer) Name() []byte { return t.name }

// Text returns a text, comment or doctype, unescaped by HTML's rules.
func (t *Tokenizer) Text() string {
	if t.name != nil {
		return ""
	}
	if !t.inLibrary {
		t.library.start(t.raw).Next()
	}
	return string(t.library.Text())
}

// Attr returns the unescaped value of a start tag's wanted attribute, or "" if there is none.
func (t *Tokenizer) Attr(name string) string {
	value, _ := t.LookupAttr(name)
	return value
}

// LookupAttr is like Attr, and tells an absent attribute from an empty one.
func (t *Tokenizer) LookupAttr(name string) (value string, found bool) {
	switch a := t.find(name); {
	case a == nil:
		return "", false
	case isVerbatim(a.Value):
		return string(a.Value), true
	default:
		return t.library.tag([]byte("a"), a.source).Attr[0].Val, true
	}
}

func (t *Tokenizer) find(name string) *Attribute {
	for i := range t.attributes {
		if a := &t.attributes[i]; a.is(name) {
			return a
		}
	}
	return nil
}

// library has html.Tokenizer read single tokens. It reuses one tokenizer where it
// can, since a new one costs 4 KiB and a page may have thousands of comments.
type library struct {
	*html.Tokenizer
	input []byte
	ended bool // the tokenizer has met io.EOF, and will read no more
}

// start returns the tokenizer, set to read b as markup.
func (l *library) start(b []byte) *html.Tokenizer {
	if l.Tokenizer == nil || l.ended || len(l.Buffered()) > 0 {
		l.Tokenizer, l.ended = html.NewTokenizer(l), false
	}
	l.NextIsNotRawText()
	l.input = b
	return l.Tokenizer
}

// Read stops after a ">", so that the tokenizer seldom takes bytes past the end of its token.
func (l *library) Read(p []byte) (int, error) {
	if len(l.input) == 0 {
		l.ended = true
		return 0, io.EOF
	}
	next := l.input[:min(len(l.input), len(p))]
	if end := bytes.IndexByte(next, '>'); end >= 0 {
		next = next[:end+1]
	}
	l.input = l.input[len(next):]
	return copy(p, next), nil
}

// tag returns the start tag that has inside between its brackets.
func (l *library) tag(inside ...[]byte) html.Token {
	l.start(slices.Concat([]byte("<"), bytes.Join(inside, []byte(" ")), []byte(">"))).Next()
	return l.Token()
}

// isVerbatim reports whether HTML reads b as it is written.
func isVerbatim(b []byte) bool {
	return bytes.IndexByte(b, '&') < 0 && bytes.IndexByte(b, '\r') < 0 && bytes.IndexByte(b, 0) < 0
}
