package optout

import (
	"bytes"
	"io"
	"strings"

	"golang.org/x/net/html"
)

// largeTag is the size in bytes above which a tag is kept from the tokenizer.
// That stores every attribute, at forty times its size, in a table that it then
// clears at each later tag.
const largeTag = 1024

// metaScanner walks the tokens of a page and gathers its meta tags.
type metaScanner struct {
	page   []byte
	isXML  bool
	agents []string

	tokens *html.Tokenizer
	offset int    // of the next token
	rawTag string // the element whose raw text the next token is, if any
	found  pageMeta
}

// tokenizeMeta reads the meta tags of page that start at or before offset last.
func tokenizeMeta(page []byte, last int, isXML bool, agents []string) pageMeta {
	s := metaScanner{page: page, isXML: isXML, agents: agents}
	s.restart()
	for s.offset <= last && s.offset < len(page) {
		if !s.skimLargeTag() {
			s.readToken()
		}
	}
	return s.found
}

// restart makes a tokenizer that goes on from s.offset.
func (s *metaScanner) restart() {
	if s.rawTag == "" {
		s.tokens = html.NewTokenizer(bytes.NewReader(s.page[s.offset:]))
	} else {
		// NewTokenizerFragment would never leave a script, so the tag is read again, bare.
		s.tokens = html.NewTokenizer(io.MultiReader(strings.NewReader("<"+s.rawTag+">"), bytes.NewReader(s.page[s.offset:])))
		s.tokens.Next()
	}
	s.tokens.AllowCDATA(s.isXML)
}

func (s *metaScanner) readToken() {
	kind := s.tokens.Next()
	s.offset += len(s.tokens.Raw())
	s.rawTag = ""
	switch kind {
	case html.ErrorToken:
		s.offset = len(s.page)
	case html.StartTagToken, html.SelfClosingTagToken:
		name, more := s.tokens.TagName()
		if s.rawTag = rawTextTag(name, kind == html.SelfClosingTagToken); s.rawTag == "" {
			s.tokens.NextIsNotRawText()
		}
		if string(name) != "meta" {
			return
		}
		var tag metaTag
		for more {
			var key, value []byte
			key, value, more = s.tokens.TagAttr()
			tag.set(key, value)
		}
		s.found.add(tag, s.agents)
	}
}

// skimLargeTag reads the next token if it is a large or endless start tag.
func (s *metaScanner) skimLargeTag() bool {
	name := startTagName(s.page[s.offset:])
	if name == nil || s.rawTag != "" {
		return false
	}
	attributes := s.page[s.offset+len("<")+len(name):]
	tag, size := skimAttributes(attributes)
	if size < 0 {
		s.offset = len(s.page)
		return true
	}
	if size <= largeTag {
		return false
	}
	s.offset += len("<") + len(name) + size
	if name = bytes.ToLower(name); string(name) == "meta" {
		unescape := func(value []byte) []byte { return []byte(html.UnescapeString(string(value))) }
		s.found.add(metaTag{unescape(tag.name), unescape(tag.httpEquiv), unescape(tag.content)}, s.agents)
	}
	s.rawTag = rawTextTag(name, attributes[size-len("/>")] == '/')
	s.restart()
	return true
}

// rawTextTag returns name if what follows that tag is not markup. A crawler runs
// no scripts, so it sees into <noscript>. And whoever wrote <script/> or <title/>
// meant it to end there, as it does in XHTML.
func rawTextTag(name []byte, selfClosed bool) string {
	for _, raw := range []string{"script", "style", "title", "textarea", "iframe", "noembed", "noframes", "xmp", "plaintext"} {
		if !selfClosed && string(name) == raw {
			return raw
		}
	}
	return ""
}
