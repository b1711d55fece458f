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
	tokens := markup.New(page, "name", "http-equiv", "content")
	tokens.AllowCDATA(strings.Contains(mediaType(header), "xml"))
	var found pageMeta
	// Most pages have meta tags only in their head, which spares tokenizing the rest.
	for offset, last := 0, lastMeta(page); offset <= last && tokens.Next() != html.ErrorToken; offset += len(tokens.Raw()) {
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

// lastMeta returns the offset of the last "<meta" in any letter case, or -1.
func lastMeta(page []byte) int {
	const open = "<meta"
	last := -1
	for at := 0; ; at++ {
		skipped := bytes.IndexByte(page[at:], '<')
		if at += skipped; skipped < 0 || at+len(open) > len(page) {
			return last
		}
		if page[at+1]|0x20 == 'm' && bytes.EqualFold(page[at:at+len(open)], []byte(open)) {
			last = at
		}
	}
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
		if text := []byte(textenc.Decode(page)); lastMeta(text) >= 0 {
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
