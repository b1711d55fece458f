package textenc_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/collycrawl/collycrawl/internal/text/textenc"
)

func TestEveryEncodingGivesTheSameText(t *testing.T) {
	encodings := map[string]encoding.Encoding{
		"UTF-8":            unicode.UTF8,
		"UTF-8, mark":      unicode.UTF8BOM,
		"UTF-16LE":         unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16BE":         unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		"UTF-16LE, mark":   unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE, mark":   unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		"UTF-32LE, mark":   utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
		"UTF-32BE, mark":   utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
		"Windows-1252 too": charmap.Windows1252,
	}
	for name, enc := range encodings {
		for _, want := range []string{"", "ab", "café à 5 €\r\n", strings.Repeat("é line\n", 2000)} {
			data, err := enc.NewEncoder().Bytes([]byte(want))
			if err != nil {
				t.Fatal(err)
			}
			if got := textenc.Decode(data); got != want {
				t.Errorf("%s: got %.30q, want %.30q", name, got, want)
			}
			checkReader(t, data, want)
		}
	}
}

func TestDecodeUntidyBytes(t *testing.T) {
	for data, want := range map[string]string{
		"caf\xE9 café":              "café café",
		"one\x00stray NUL in text":  "one\x00stray NUL in text",
		"a\x00\x00\x00\x00\x00\x00": "a\x00\x00\x00\x00\x00\x00",
		"cut \xC3":                  "cut Ã",
		"\xFF\xFEa\x00b":            "a\uFFFD",
	} {
		if got := textenc.Decode([]byte(data)); got != want {
			t.Errorf("Decode(%q) = %q, want %q", data, got, want)
		}
	}
}

func TestReaderGivesTheTextBeforeAnError(t *testing.T) {
	for _, text := range []string{"short", strings.Repeat("long ", 1000)} {
		got, err := io.ReadAll(textenc.NewReader(io.MultiReader(strings.NewReader(text), iotest.ErrReader(io.ErrUnexpectedEOF))))
		if string(got) != text || !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("got %d of %d bytes and error %v", len(got), len(text), err)
		}
	}
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"a\r\nb\rc\n\nd", "a\r", "\xFF\xFEa\x00", "\x00a\x00b", "\xFF\xFE\x00\x00a\x00\x00\x00", "\xEF\xBB\xBF\xE9"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text := textenc.Decode(data)
		if !utf8.ValidString(text) {
			t.Fatalf("not UTF-8: %q", text)
		}
		checkReader(t, data, text)

		want := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
		if want[len(want)-1] == "" {
			want = want[:len(want)-1]
		}
		var got []string
		lines := textenc.NewLineReader(iotest.OneByteReader(strings.NewReader(text)), len(text)+1)
		for line, err := lines.Next(); err == nil; line, err = lines.Next() {
			got = append(got, line)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("lines are %q, want %q", got, want)
		}
	})
}

func checkReader(t *testing.T, data []byte, want string) {
	t.Helper()
	got, err := io.ReadAll(textenc.NewReader(iotest.OneByteReader(bytes.NewReader(data))))
	if err != nil || string(got) != want {
		t.Errorf("NewReader(%.30q) gave %.30q, %v; want %.30q", data, got, err, want)
	}
}

func TestLineReaderGoesOnAfterALongLine(t *testing.T) {
	lines := textenc.NewLineReader(io.MultiReader(strings.NewReader("abc\r\nabcd\r\n\nabcdefghij\rcut"), iotest.ErrReader(io.ErrClosedPipe)), 4)
	for i, want := range []struct {
		line string
		err  error
	}{{"abc", nil}, {"", textenc.ErrLongLine}, {"", nil}, {"", textenc.ErrLongLine}, {"cut", io.ErrClosedPipe}} {
		if line, err := lines.Next(); line != want.line || !errors.Is(err, want.err) || lines.Number != i+1 {
			t.Errorf("line %d is %q, %v; want line %d, %q, %v", lines.Number, line, err, i+1, want.line, want.err)
		}
	}
}
