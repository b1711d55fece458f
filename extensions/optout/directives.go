package optout

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"github.com/collycrawl/collycrawl/internal/text/inflate"
	"github.com/collycrawl/collycrawl/internal/text/markup"
	"github.com/collycrawl/collycrawl/internal/text/textenc"
)

// directives is a set of the robots directives that this package reports.
type directives uint8

const (
	noAI directives = 1 << iota
	noImageAI
	noML
	noIndex
	noFollow
)

// parseDirectives returns the directives, in one X-Robots-Tag line or robots
// meta tag, that are unscoped or scoped to one of agents. People separate them
// with spaces and semicolons as well as commas, so it goes word by word.
func parseDirectives(line string, agents []string) directives {
	line = strings.ToLower(line)
	var found directives
	applies := true
	for word, rest := nextWord(line); word != ""; word, rest = nextWord(rest) {
		switch directive := directiveNamed[word]; {
		case directive != 0:
			if applies {
				found |= directive
			}
		case takesValue(word):
			// The value may look like a directive: max-image-preview:none.
			_, rest = cutWord(strings.TrimLeftFunc(rest, func(r rune) bool { return isGap(r) || strings.ContainsRune(`:="'`, r) }))
		case opensScope(rest):
			applies = word == "*" || word == "robots" || isAgent(word, agents)
		}
	}
	return found
}

var directiveNamed = map[string]directives{
	NoAI: noAI, NoImageAI: noImageAI, NoML: noML, NoIndex: noIndex, NoFollow: noFollow, "none": noIndex | noFollow,
}

func takesValue(word string) bool {
	switch strings.ReplaceAll(word, "_", "-") {
	case "max-snippet", "max-image-preview", "max-video-preview", "unavailable-after":
		return true
	}
	return false
}

// opensScope reports whether the word before rest is an agent's name: whether
// a colon follows it, and not as part of a time, a number or a URL.
func opensScope(rest string) bool {
	rest, ok := strings.CutPrefix(strings.TrimLeftFunc(rest, isGap), ":")
	rest = strings.TrimLeftFunc(rest, isGap)
	return ok && !startsWithDigit(strings.TrimPrefix(rest, "-")) && !strings.HasPrefix(rest, "/")
}

func isAgent(name string, agents []string) bool {
	return name != "" && slices.ContainsFunc(agents, func(agent string) bool { return strings.EqualFold(name, agent) })
}

// Every name that this package looks for is ASCII. All other characters count
// as gaps, so a no-break space separates words whatever the page's charset.
func isGap(r rune) bool { return r <= ' ' || r > unicode.MaxASCII }

func isWordChar(r rune) bool {
	return 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '-' || r == '_' || r == '.' || r == '*'
}

func startsWithDigit(s string) bool { return s != "" && '0' <= s[0] && s[0] <= '9' }

// nextWord returns the first word of s, which is in lower case, and what
// follows it. The word is empty only if s has none.
func nextWord(s string) (word, rest string) {
	word, rest = cutWord(strings.TrimLeftFunc(s, func(r rune) bool { return r == '.' || !isWordChar(r) }))
	if version, ok := strings.CutPrefix(rest, "/"); ok && startsWithDigit(version) {
		_, rest = cutWord(version) // "mybot/1.0" is "mybot"
	}
	return strings.TrimRight(word, "."), rest
}

// cutWord splits s after the word that it starts with, if any.
func cutWord(s string) (word, rest string) {
	end := 0
	for end < len(s) && isWordChar(rune(s[end])) {
		end++
	}
	return s[:end], s[end:]
}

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
	last := -1
	for at := 0; at < len(page); at++ {
		if at += skipToM(page[at:]); !bytes.EqualFold(page[at:min(at+len("<meta"), len(page))], []byte("<meta")) {
			continue
		}
		piece, _, _ := bytes.Cut(page[at+1:], []byte("<"))
		size, _ := markup.ScanTag(page[at:at+1+len(piece)], func(markup.Attribute) {})
		tag := strings.ToLower(string(page[at : at+max(size, 0)]))
		// Every directive starts with "no". A tag that holds a "<" or a character's number may hide one.
		if size < 0 || strings.Contains(tag, "no") || strings.Contains(tag, "tdm-") || strings.Contains(tag, "&#") {
			last = at
		}
	}
	return last
}

// skipToM returns how many bytes at the start of b begin no "<m" or "<M", or a few less. It tests eight
// at once: markup is so dense in "<" that bytes.IndexByte would add 5% to the CPU of a Colly program.
func skipToM(b []byte) (skipped int) {
	const ones = 0x0101010101010101
	for ; skipped+8 < len(b); skipped += 8 {
		// Each byte is zero where b has such a pair.
		pairs := (binary.LittleEndian.Uint64(b[skipped:]) ^ '<'*ones) | ((binary.LittleEndian.Uint64(b[skipped+1:]) | 0x20*ones) ^ 'm'*ones)
		if zeros := (pairs - ones) &^ pairs & (0x80 * ones); zeros != 0 {
			return skipped + bits.TrailingZeros64(zeros)/8
		}
	}
	return skipped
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
