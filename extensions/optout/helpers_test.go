package optout

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

const noAITag = `<meta name="robots" content="noai">`

var myBot = Policy{Agents: []string{"MyBot"}}

// brief writes signals as "name[value]@source", with "!" after one that skips.
func brief(signals Signals) string {
	var words []string
	for _, s := range signals {
		word := s.Name
		if s.Value != "" {
			word += "[" + s.Value + "]"
		}
		if word += "@" + s.Source; s.Skips {
			word += "!"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func expect(t *testing.T, input string, got Signals, want string) {
	t.Helper()
	if brief(got) != want {
		t.Errorf("%.200q\n got: %s\nwant: %s", input, brief(got), want)
	}
}

// headerOf reads lines of the form "Name: value".
func headerOf(lines ...string) http.Header {
	header := http.Header{}
	for _, line := range lines {
		if name, value, ok := strings.Cut(line, ": "); ok {
			header.Add(name, value)
		}
	}
	return header
}

func htmlHeader(lines ...string) http.Header {
	return headerOf(append(lines, "Content-Type: text/html")...)
}

func compress(t testing.TB, coding, text string) []byte {
	t.Helper()
	var out bytes.Buffer
	var w io.WriteCloser
	switch coding {
	case "gzip":
		w = gzip.NewWriter(&out)
	case "deflate":
		w = zlib.NewWriter(&out)
	case "br":
		w = brotli.NewWriter(&out)
	case "zstd":
		w, _ = zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1))
	}
	if _, err := io.WriteString(w, text); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func mustParseTDMRep(t testing.TB, text string) *TDMRep {
	t.Helper()
	file, err := parseTDMRep([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// spyBody counts the bytes read from it and the calls to Close.
type spyBody struct {
	io.Reader
	read, closes int
}

func (b *spyBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	b.read += n
	return n, err
}

func (b *spyBody) Close() error {
	b.closes++
	return nil
}
