package markup

import (
	"bytes"
	"io"
	"slices"

	"golang.org/x/net/html"
)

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
