// Package sketch keeps a small sample of what a page says. That is enough to tell
// whether the pages of a site have lost their own words, and now all say the same.
package sketch

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"

	"github.com/collycrawl/collycrawl/internal/text/markup"
)

// size is the most phrases in a Sketch.
const size = 128

// A Sketch stands for a text. Its zero value is that of no text.
type Sketch struct {
	// Sum is a hash of all the words in their order, and Words counts them.
	Sum   uint64 `json:"sum,omitempty"`
	Words int    `json:"words,omitempty"`
	// Phrases holds the lowest hashes of its words and pairs of words. Two texts thus sample the same phrases.
	Phrases phrases `json:"phrases,omitempty"`
}

// phrases is sorted.
type phrases []uint32

// Of returns the sketch of a plain text.
func Of(text []byte) Sketch {
	var b builder
	b.addText(text)
	return b.Sketch
}

// OfHTML returns the sketch of a page's title and text, without its menus, and how many password fields that part has.
func OfHTML(page []byte) (_ Sketch, passwords int) {
	var b builder
	furniture := 0
	for tokens := markup.New(page, "type"); ; {
		switch kind := tokens.Next(); {
		case kind == html.ErrorToken:
			return b.Sketch, passwords
		case kind == html.StartTagToken && isFurniture(tokens.Name()):
			furniture++
		case kind == html.EndTagToken && isFurniture(tokens.Name()):
			furniture = max(furniture-1, 0)
		case furniture > 0:
		case kind == html.TextToken:
			b.addText(tokens.Raw())
		case (kind == html.StartTagToken || kind == html.SelfClosingTagToken) && string(tokens.Name()) == "input":
			if strings.EqualFold(tokens.Attr("type"), "password") {
				passwords++
			}
		}
	}
}

func isFurniture(tag []byte) bool {
	switch string(tag) {
	case "script", "style", "nav", "header", "footer", "aside":
		return true
	}
	return false
}

type builder struct {
	Sketch
	word, previous uint64 // hashes, and 0 for none
}

const prime = 1099511628211

// addText takes bytes that are not UTF-8 for letters, so it needs no charset.
func (b *builder) addText(text []byte) {
	for len(text) > 0 {
		r, n := utf8.DecodeRune(text)
		switch {
		case r == utf8.RuneError:
			b.word = (b.word + uint64(text[0])) * prime
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			b.word = (b.word + uint64(unicode.ToLower(r))) * prime
			if r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) { // written without spaces
				b.endWord()
			}
		default:
			b.endWord()
		}
		text = text[n:]
	}
	b.endWord()
}

func (b *builder) endWord() {
	if b.word == 0 {
		return
	}
	word := mix(b.word)
	b.addPhrase(uint32(word >> 32))
	if b.Words > 0 {
		b.addPhrase(uint32(mix(b.previous*prime+word) >> 32))
	}
	b.Sum, b.Words, b.previous, b.word = b.Sum*prime+word, b.Words+1, word, 0
}

// mix spreads a hash evenly, which sampling by the lowest needs.
func mix(h uint64) uint64 { return (h ^ h>>29) * 0x9e3779b97f4a7c15 }

func (b *builder) addPhrase(hash uint32) {
	if !b.covers(hash) {
		return
	}
	if at, known := slices.BinarySearch(b.Phrases, hash); !known {
		b.Phrases = slices.Insert(b.Phrases, at, hash)
		b.Phrases = b.Phrases[:min(len(b.Phrases), size)]
	}
}

// limit is the highest hash of which the sketch can say whether the text has it.
func (s Sketch) limit() uint32 {
	if len(s.Phrases) < size {
		return math.MaxUint32
	}
	return s.Phrases[size-1]
}

func (s Sketch) covers(hash uint32) bool { return hash <= s.limit() }

func (s Sketch) has(hash uint32) bool {
	_, found := slices.BinarySearch(s.Phrases, hash)
	return found
}

// MarshalText gives four bytes for each hash, in base64.
func (p phrases) MarshalText() ([]byte, error) {
	data, err := binary.Append(nil, binary.BigEndian, []uint32(p))
	return base64.StdEncoding.AppendEncode(nil, data), err
}

// UnmarshalText reads what MarshalText wrote.
func (p *phrases) UnmarshalText(text []byte) error {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return err
	}
	*p = make(phrases, len(data)/4)
	_, err = binary.Decode(data, binary.BigEndian, []uint32(*p))
	return err
}
