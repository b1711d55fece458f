package optout

import (
	"bytes"
	"net/http"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"github.com/collycrawl/collycrawl/internal/text/inflate"
	"github.com/collycrawl/collycrawl/internal/text/markup"
	"github.com/collycrawl/collycrawl/internal/text/textenc"
)

// pageMeta is what the meta tags of a page say.
type pageMeta struct {
	directives directives
	tdm        tdmClaim
}

// readMeta reads an HTML body as it was sent, and inflates it to at most inflateLimit bytes.
func readMeta(header http.Header, body []byte, agents []string, inflateLimit int64) pageMeta {
	page := withASCIIMarkup(inflate.Start(header, body, inflateLimit), header.Get("Content-Type"))
	return tokenizeMeta(page, lastCandidate(page), strings.Contains(mediaType(header), "xml"), agents)
}

// tokenizeMeta reads the meta tags of page that start at or before offset last.
func tokenizeMeta(page []byte, last int, isXML bool, agents []string) pageMeta {
	var found pageMeta
	tokens := markup.New(page, "name", "http-equiv", "content")
	tokens.AllowCDATA(isXML)
	for offset := 0; offset <= last && tokens.Next() != html.ErrorToken; offset += len(tokens.Raw()) {
		if string(tokens.Name()) != "meta" {
			continue
		}
		for _, attribute := range []string{"name", "http-equiv"} {
			switch name := strings.ToLower(strings.TrimFunc(tokens.Attr(attribute), isGap)); {
			case name == TDMReservation:
				found.tdm.addReservation(tokens.Attr("content"))
			case name == TDMPolicy:
				found.tdm.addPolicy(tokens.Attr("content"))
			case name == "robots", name == "x-robots-tag", isAgent(name, agents):
				found.directives |= parseDirectives(tokens.Attr("content"), agents)
			}
		}
	}
	return found
}

// lastCandidate returns the offset of the last "<meta" that may hold a signal, or -1. Few pages have
// one, and this costs far less than tokenizing. It may name a tag in a comment, but never misses one.
func lastCandidate(page []byte) int {
	last, at := -1, -1
	for piece := range bytes.SplitSeq(page, []byte("<")) {
		if at >= 0 && len(piece) >= len("meta") && piece[0]|0x20 == 'm' && bytes.EqualFold(piece[:len("meta")], []byte("meta")) {
			size, _ := markup.ScanTag(page[at:at+1+len(piece)], func(markup.Attribute) {})
			tag := strings.ToLower(string(page[at : at+max(size, 0)]))
			// Every directive starts with "no". A tag that holds a "<" or a character's number may hide one.
			if size < 0 || strings.Contains(tag, "no") || strings.Contains(tag, "tdm-") || strings.Contains(tag, "&#") {
				last = at
			}
		}
		at += 1 + len(piece)
	}
	return last
}

// withASCIIMarkup returns page in a charset in which markup is plain ASCII.
// That holds for all charsets of the web but UTF-16, where markup has zero
// bytes, and ISO-2022-JP, which shifts with an escape. Only such pages are decoded.
func withASCIIMarkup(page []byte, contentType string) []byte {
	hasZero := bytes.IndexByte(page, 0) >= 0
	if !hasZero && bytes.IndexByte(page, '\x1b') < 0 {
		return page
	}
	if hasZero { // UTF-16 often has no label, or a wrong one
		if text := []byte(textenc.Decode(page)); lastCandidate(text) >= 0 {
			return text
		}
	}
	declared, name, _ := charset.DetermineEncoding(page, contentType)
	if name == "iso-2022-jp" || hasZero && strings.HasPrefix(name, "utf-16") {
		if text, err := declared.NewDecoder().Bytes(page); err == nil {
			return text
		}
	}
	return page
}
