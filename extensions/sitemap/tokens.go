package sitemap

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/net/html"
)

// The tokenizer wipes a table of attribute names at every tag, and the table
// never shrinks. A fresh tokenizer after a tag this long keeps the cost linear.
const longTag = 4 << 10

const maxName = 100

// tokens splits XML with the HTML tokenizer. Unlike encoding/xml, which stops
// for good at a control character or a stray "<", it reads on past any fault.
type tokens struct {
	z          *html.Tokenizer
	source     io.Reader
	line       int
	wasLongTag bool
}

func newTokens(r io.Reader) *tokens {
	t := &tokens{line: 1}
	t.restart(r)
	return t
}

func (t *tokens) restart(r io.Reader) {
	t.source, t.z = r, html.NewTokenizer(r)
	t.z.AllowCDATA(true)
	t.z.SetMaxBuf(maxToken)
}

func (t *tokens) next() (html.TokenType, error) {
	if t.wasLongTag {
		t.restart(io.MultiReader(bytes.NewReader(t.z.Buffered()), t.source))
	}
	t.z.NextIsNotRawText()
	kind := t.z.Next()
	if errors.Is(t.z.Err(), html.ErrBufferExceeded) {
		return kind, fmt.Errorf("a tag, text or comment is longer than %d MiB", maxToken>>20)
	}
	if kind == html.ErrorToken {
		return kind, t.z.Err()
	}
	raw := t.z.Raw()
	t.line += countLineBreaks(raw)
	t.wasLongTag = len(raw) > longTag && kind != html.TextToken && t.z.Err() == nil
	return kind, nil
}

func countLineBreaks(text []byte) int {
	if n := bytes.Count(text, []byte("\n")); n > 0 {
		return n
	}
	return bytes.Count(text, []byte("\r"))
}

// name returns the current tag's name, in lower case.
func (t *tokens) name() (prefix, local string) {
	name, _ := t.z.TagName()
	prefix, local, found := strings.Cut(string(name[:min(len(name), maxName)]), ":")
	if !found {
		return "", prefix
	}
	return prefix, local
}

// reference matches only what ends in a semicolon. HTML's rules for text would
// turn the "&copy=1" of a query into "©=1".
var reference = regexp.MustCompile(`&#?\w+;`)

// text returns the current text, unescaped.
func (t *tokens) text() string {
	raw := string(t.z.Raw())
	if data, ok := strings.CutPrefix(raw, "<![CDATA["); ok {
		return strings.TrimSuffix(data, "]]>")
	}
	switch strings.Count(raw, "&") {
	case 0:
		return raw
	case strings.Count(raw, "&amp;"):
		return strings.ReplaceAll(raw, "&amp;", "&")
	}
	return reference.ReplaceAllStringFunc(raw, func(ref string) string {
		// A semicolon is left over when only the start of the name is known.
		if text := html.UnescapeString(ref); text == ";" || !strings.HasSuffix(text, ";") {
			return text
		}
		return ref
	})
}

type attributes struct{ href, rel, mediaType, base, isPermaLink string }

func (t *tokens) attributes() attributes {
	var a attributes
	for more := true; more; {
		var key, value []byte
		key, value, more = t.z.TagAttr()
		switch string(key) {
		case "href":
			a.href = trim(string(value))
		case "xml:base":
			a.base = trim(string(value))
		case "rel":
			a.rel = keyword(value)
		case "type":
			a.mediaType = keyword(value)
		case "ispermalink":
			a.isPermaLink = keyword(value)
		}
	}
	return a
}

func keyword(value []byte) string { return strings.ToLower(trim(string(value))) }
