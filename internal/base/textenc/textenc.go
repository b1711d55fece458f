// Package textenc reads text as people save it and gives UTF-8.
//
// It knows UTF-8, UTF-16 with or without a byte order mark, and UTF-32 with
// one. The mark is dropped. In 8-bit text, each byte that is not part of valid
// UTF-8 is read as Windows-1252, which covers Latin-1.
package textenc

import (
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// sampleSize is how many bytes are looked at to tell the encoding.
const sampleSize = 1024

// Decode returns data as valid UTF-8.
func Decode(data []byte) string {
	decoder, markSize := detect(data[:min(len(data), sampleSize)])
	data = data[markSize:]
	if _, narrow := decoder.(lenientUTF8); narrow && utf8.Valid(data) {
		return string(data)
	}
	// These decoders replace what they cannot read, and never fail.
	text, _, _ := transform.Bytes(decoder, data)
	return string(text)
}

// NewReader returns a reader that gives what Decode would give for all of r.
// Its first Read waits for 1 KiB of r, or the end. An error from r comes after
// the text that was read before it.
func NewReader(r io.Reader) io.Reader { return &reader{source: r} }

type reader struct {
	source  io.Reader
	decoded io.Reader
}

func (r *reader) Read(p []byte) (int, error) {
	if r.decoded == nil {
		r.decoded = startDecoding(r.source)
	}
	return r.decoded.Read(p)
}

func startDecoding(source io.Reader) io.Reader {
	sample, err := io.ReadAll(io.LimitReader(source, sampleSize))
	switch {
	case err != nil:
		source = failedReader{err}
	case len(sample) < sampleSize:
		source = failedReader{io.EOF}
	}
	decoder, markSize := detect(sample)
	return transform.NewReader(io.MultiReader(bytes.NewReader(sample[markSize:]), source), decoder)
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

// detect returns the decoder for text that starts with sample, and the size of
// its byte order mark.
func detect(sample []byte) (transform.Transformer, int) {
	startsWith := func(mark string) bool { return bytes.HasPrefix(sample, []byte(mark)) }
	switch {
	case startsWith("\xEF\xBB\xBF"):
		return lenientUTF8{}, 3
	case startsWith("\xFF\xFE\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM).NewDecoder(), 4
	case startsWith("\x00\x00\xFE\xFF"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM).NewDecoder(), 4
	case startsWith("\xFF\xFE"):
		return utf16Decoder(unicode.LittleEndian), 2
	case startsWith("\xFE\xFF"):
		return utf16Decoder(unicode.BigEndian), 2
	}
	if order, ok := guessUTF16(sample); ok {
		return utf16Decoder(order), 0
	}
	return lenientUTF8{}, 0
}

func utf16Decoder(order unicode.Endianness) transform.Transformer {
	return unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder()
}

// guessUTF16 looks for the zero half of ASCII characters. It wants a quarter of
// the characters to have one, so that a stray NUL in 8-bit text is not enough.
func guessUTF16(sample []byte) (order unicode.Endianness, ok bool) {
	var little, big int
	for i := 0; i+1 < len(sample); i += 2 {
		switch first, second := sample[i], sample[i+1]; {
		case first != 0 && second == 0:
			little++
		case first == 0 && second != 0:
			big++
		}
	}
	order = unicode.LittleEndian
	if big > little {
		order = unicode.BigEndian
	}
	return order, max(little, big) >= max(2, len(sample)/2/4)
}
