package optout

import (
	"bytes"
	"io"
	"strings"

	"golang.org/x/net/html"

	"github.com/collycrawl/collycrawl/internal/textenc"
)

// pageMeta is what the meta tags of a page say.
type pageMeta struct {
	directives directives
	tdm        tdmClaim
}

// metaTag holds the attributes of a meta tag that matter here. Nil is absent.
type metaTag struct{ name, httpEquiv, content []byte }

// set takes one attribute. As in a browser, the first of a name wins.
func (t *metaTag) set(key, value []byte) {
	var field *[]byte
	switch {
	case bytes.EqualFold(key, []byte("name")):
		field = &t.name
	case bytes.EqualFold(key, []byte("http-equiv")):
		field = &t.httpEquiv
	case bytes.EqualFold(key, []byte("content")):
		field = &t.content
	default:
		return
	}
	if *field == nil {
		*field = value
		if value == nil {
			*field = []byte{}
		}
	}
}

// metaKind is what a meta tag's name makes of its content.
type metaKind int

const (
	metaOther metaKind = iota
	metaRobots
	metaReservation
	metaPolicy
)

func kindOf(rawName []byte, agents []string) metaKind {
	switch name := string(bytes.TrimFunc(rawName, isGap)); {
	case strings.EqualFold(name, TDMReservation):
		return metaReservation
	case strings.EqualFold(name, TDMPolicy):
		return metaPolicy
	case strings.EqualFold(name, "robots"), strings.EqualFold(name, "x-robots-tag"), isAgent(name, agents):
		return metaRobots
	}
	return metaOther
}

func (m *pageMeta) add(tag metaTag, agents []string) {
	for _, name := range [][]byte{tag.name, tag.httpEquiv} {
		switch kindOf(name, agents) {
		case metaRobots:
			m.directives |= parseDirectives(string(tag.content), agents)
		case metaReservation:
			m.tdm.addReservation(string(tag.content))
		case metaPolicy:
			m.tdm.addPolicy(textenc.Decode(tag.content))
		}
	}
}

// largeTag is the size in bytes of a tag after which the tokenizer is replaced.
const largeTag = 1024

// tokenizeMeta reads the meta tags of page that start at or before offset last.
func tokenizeMeta(page []byte, last int, isXML bool, agents []string) pageMeta {
	var meta pageMeta
	rest := bytes.NewReader(page)
	tokens := html.NewTokenizer(rest)
	for offset := 0; offset <= last; {
		tokens.AllowCDATA(isXML)
		kind := tokens.Next()
		if kind == html.ErrorToken {
			break
		}
		size := len(tokens.Raw())
		offset += size
		if kind != html.StartTagToken && kind != html.SelfClosingTagToken {
			continue
		}
		name, hasAttributes := tokens.TagName()
		if hasAttributes && string(name) == "meta" {
			meta.add(readAttributes(tokens), agents)
		}
		if size > largeTag {
			// The tokenizer clears a table of attribute names for every tag, and
			// the table never shrinks: one huge tag would slow all later ones.
			// Given the bare tag, a new tokenizer takes up the same state.
			rest.Reset(page[offset:])
			tokens = html.NewTokenizer(io.MultiReader(strings.NewReader("<"+string(name)+">"), rest))
			tokens.Next()
		}
		// A crawler runs no scripts, so it sees into <noscript>. And whoever wrote
		// <script/> or <title/> meant it to end there, as it does in XHTML.
		if kind == html.SelfClosingTagToken || string(name) == "noscript" {
			tokens.NextIsNotRawText()
		}
	}
	return meta
}

func readAttributes(tokens *html.Tokenizer) metaTag {
	var tag metaTag
	for more := true; more; {
		var key, value []byte
		key, value, more = tokens.TagAttr()
		tag.set(key, value)
	}
	return tag
}
