package htmlpage

import (
	"bytes"
	"errors"
	"io"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// The tokenizer wipes a table of attribute names at every tag, and the table
// never shrinks. A fresh tokenizer after a tag this long keeps the cost linear.
const longTag = 4 << 10

var errHugeTag = errors.New("tag is too long")

// tokens is an html.Tokenizer whose time and memory no tag can inflate.
type tokens struct {
	z          *html.Tokenizer
	body       []byte
	start      int    // of the token being read
	fed        int    // how much of body z was given
	rawTag     string // the element whose raw text comes next
	wasLongTag bool
}

func newTokens(body []byte) *tokens {
	t := &tokens{body: body}
	t.restart()
	return t
}

func (t *tokens) restart() {
	t.fed = t.start
	t.z = html.NewTokenizerFragment(t, t.rawTag)
}

// Read feeds the tokenizer.
func (t *tokens) Read(p []byte) (int, error) {
	if t.fed == len(t.body) {
		return 0, io.EOF
	}
	if t.fed-t.start > MaxTag && t.rawTag == "" && startsWithTag(t.body[t.start:]) {
		return 0, errHugeTag
	}
	n := copy(p[:min(len(p), longTag)], t.body[t.fed:])
	t.fed += n
	return n, nil
}

func startsWithTag(text []byte) bool {
	name, ok := bytes.CutPrefix(text, []byte("<"))
	name = bytes.TrimPrefix(name, []byte("/"))
	return ok && len(name) > 0 && 'a' <= name[0]|0x20 && name[0]|0x20 <= 'z'
}

// next moves to the next token and returns its kind and, for a tag, its name.
func (t *tokens) next() (html.TokenType, atom.Atom) {
	if t.wasLongTag {
		t.restart()
	}
	kind := t.z.Next()
	for kind == html.ErrorToken && errors.Is(t.z.Err(), errHugeTag) {
		_, rest, _ := bytes.Cut(t.body[t.fed:], []byte(">"))
		t.start = len(t.body) - len(rest)
		t.restart()
		kind = t.z.Next()
	}
	size := len(t.z.Raw())
	name, _ := t.z.TagName()
	tag := atom.Lookup(name)
	t.start += size
	t.wasLongTag = name != nil && size > longTag
	t.rawTag = ""
	if kind == html.StartTagToken && holdsRawText(tag) {
		t.rawTag = tag.String()
	} else {
		t.z.NextIsNotRawText()
	}
	return kind, tag
}

// holdsRawText leaves out noscript and noframes, whose markup is meant for
// clients like us.
func holdsRawText(tag atom.Atom) bool {
	switch tag {
	case atom.Script, atom.Style, atom.Title, atom.Textarea, atom.Iframe, atom.Noembed, atom.Xmp, atom.Plaintext:
		return true
	}
	return false
}

func (t *tokens) text() string { return string(t.z.Text()) }

type attributes struct {
	href, src, rel, mediaType, httpEquiv, content string
	hasHref                                       bool
}

func (t *tokens) attributes() attributes {
	var a attributes
	for more := true; more; {
		var key, value []byte
		key, value, more = t.z.TagAttr()
		switch string(key) {
		case "href":
			a.href, a.hasHref = string(value), true
		case "src":
			a.src = string(value)
		case "rel":
			a.rel = string(value)
		case "type":
			a.mediaType = string(value)
		case "http-equiv":
			a.httpEquiv = string(value)
		case "content":
			a.content = string(value)
		}
	}
	return a
}
