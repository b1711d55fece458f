package optout

import (
	"bytes"
	"encoding/binary"

	"github.com/collycrawl/collycrawl/internal/text/markup"
)

// Tokenizing a page costs far more than reading it, and few pages have a meta
// tag that matters. The pre-check looks at every "<meta" without regard to its
// context. It may name a tag that turns out to be in a comment or a script, but
// it never passes over one that the tokenizer would get a signal from.

const metaOpen = "<meta"

// lastCandidate returns the offset of the last "<meta" that may hold a signal,
// or -1 if none does.
func lastCandidate(page []byte, agents []string) int {
	last := -1
	for start := indexMeta(page, 0); start < len(page); {
		// Reading each tag only as far as the next keeps the cost linear.
		next := indexMeta(page, start+len(metaOpen))
		if mayHoldSignal(page[start:next], agents) {
			last = start
		}
		start = next
	}
	return last
}

// mayHoldSignal judges the tag that text starts with. It says yes where it cannot
// tell: at a character reference, or if the tag does not end within text.
func mayHoldSignal(text []byte, agents []string) bool {
	var isRobots, mayBeTDM bool
	var content []byte
	size, _ := markup.ScanTag(text, func(a markup.Attribute) {
		switch {
		case bytes.EqualFold(a.Name, []byte("name")), bytes.EqualFold(a.Name, []byte("http-equiv")):
			kind := kindOf(string(a.Value), agents)
			isRobots = isRobots || kind == metaRobots
			mayBeTDM = mayBeTDM || kind == TDMReservation || kind == TDMPolicy || hasReference(a.Value)
		case bytes.EqualFold(a.Name, []byte("content")) && content == nil:
			content = a.Value
		}
	})
	return size < 0 || mayBeTDM || isRobots && (hasReference(content) || parseDirectives(string(content), agents) != 0)
}

func hasReference(value []byte) bool { return bytes.IndexByte(value, '&') >= 0 }

// indexMeta returns the offset of the first "<meta", in any letter case, at or
// after from. It returns len(page) if there is none.
func indexMeta(page []byte, from int) int {
	for from < len(page) {
		from += skipToM(page[from:])
		for end := min(from+blockSize, len(page)); from < end; from++ {
			if page[from] == '<' && bytes.EqualFold(page[from:min(from+len(metaOpen), len(page))], []byte(metaOpen)) {
				return from
			}
		}
	}
	return len(page)
}

const blockSize = 16

// skipToM returns how many bytes at the start of b, in whole blocks, begin no
// "<m" or "<M". It tests eight bytes at once: markup is so dense in "<" that
// bytes.IndexByte takes 35 µs for a 50 KB page, and this 7 µs.
func skipToM(b []byte) int {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	// Each byte of the result is zero where first has "<" and second has "m" or "M".
	pairs := func(first, second []byte) uint64 {
		return (binary.LittleEndian.Uint64(first) ^ '<'*ones) | ((binary.LittleEndian.Uint64(second) | 0x20*ones) ^ 'm'*ones)
	}
	skipped := 0
	for ; skipped < len(b)-blockSize; skipped += blockSize {
		block := (*[blockSize + 1]byte)(b[skipped : skipped+blockSize+1])
		low, high := pairs(block[0:], block[1:]), pairs(block[8:], block[9:])
		if ((low-ones)&^low|(high-ones)&^high)&highBits != 0 { // one of them has a zero byte
			break
		}
	}
	return skipped
}
