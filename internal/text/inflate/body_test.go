package inflate_test

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/collycrawl/collycrawl/internal/text/inflate"
)

var labelOf = map[string]string{"gzip": "gzip", "zlib": "deflate", "raw": "deflate", "br": "br", "zstd": "zstd"}

func readBody(r io.Reader, contentEncoding string) ([]byte, error) {
	plain, err := inflate.Body(r, contentEncoding)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(plain)
}

func expectBody(t *testing.T, name string, sent []byte, label string, want []byte) {
	t.Helper()
	if got, err := readBody(bytes.NewReader(sent), label); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s labelled %q: got %.30q, %v; want %.30q", name, label, got, err, want)
	}
}

func variedPage(lines int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	page := []byte("<!doctype html>")
	for range lines {
		page = fmt.Appendf(page, "<a href=\"/%x\">café %d</a>\n", random.Uint32(), random.IntN(999))
	}
	return page
}

func TestABodyIsReadWhateverItsLabel(t *testing.T) {
	for _, content := range [][]byte{
		variedPage(3), variedPage(3000), []byte("User-agent: *\nDisallow: /\n"), []byte("x^2 is not zlib"),
		[]byte("# caf\xe9\nUser-agent: *\nDisallow: /caf\xe9\n"), []byte("U\x00s\x00e\x00r\x00-\x00a\x00g\x00e\x00n\x00t\x00"),
		append([]byte("\x89PNG\r\n\x1a\n"), compress(t, variedPage(500), "raw")...),
	} {
		for _, label := range []string{"gzip", "deflate", "br", "zstd", "UTF-8", "none", "gzip, gzip", "gzip, utf-8"} {
			expectBody(t, "plain", content, label, content)
			for format := range labelOf {
				if content[0] != 0x89 || label == labelOf[format] { // data that does not shrink gives no sign of br
					expectBody(t, format, compress(t, content, format), label, content)
				}
			}
		}
	}
}

func TestATrueLabelIsNeverOverruled(t *testing.T) {
	page := variedPage(20)
	for size := 0; size < len(page); size += 1 + size/20 {
		for format, label := range labelOf {
			expectBody(t, format, compress(t, page[:size], format), label, page[:size])
		}
	}
	var stored bytes.Buffer
	w, _ := zlib.NewWriterLevel(&stored, zlib.NoCompression)
	_, _ = w.Write(text)
	w.Close()
	expectBody(t, "stored blocks", stored.Bytes(), "deflate", text)
	expectBody(t, "three codings", compress(t, text, "zstd", "br", "gzip"), "zstd, br, gzip", text)
}

func TestOnlyTheLabelledLayersAreUndone(t *testing.T) {
	archive := compress(t, text, "gzip")
	expectBody(t, "an archive", archive, "", archive)
	expectBody(t, "an archive", archive, "identity", archive)
	expectBody(t, "a compressed archive", compress(t, archive, "gzip"), "gzip", archive)
}

func TestBytesAfterTheEndAreIgnored(t *testing.T) {
	for format, label := range labelOf {
		for _, after := range []string{"\n", "\x00\x00\x00\x00\x00", "<!-- cached in 0.02 s -->"} {
			if format == "zstd" && len(after) < 4 {
				continue // the decoder cannot tell it from a cut signature
			}
			for _, content := range [][]byte{variedPage(3), variedPage(3000)} {
				expectBody(t, fmt.Sprintf("%s and %q", format, after), append(compress(t, content, format), after...), label, content)
			}
		}
	}
}

func TestACutOrCorruptBodyIsAnError(t *testing.T) {
	for format, label := range labelOf {
		sent := compress(t, variedPage(300), format)
		for size := 4; size < len(sent); size += 1 + min(size/10, (len(sent)-size)/2) {
			if got, err := readBody(bytes.NewReader(sent[:size]), label); err == nil {
				t.Errorf("%d of %d bytes of %s gave %.30q", size, len(sent), format, got)
			}
		}
		if format == "raw" || format == "br" {
			continue // they have no checksum
		}
		for _, at := range []int{0, 1, 2, 20, len(sent) / 2} {
			corrupt := slices.Clone(sent)
			corrupt[at] ^= 0x55
			if got, err := readBody(bytes.NewReader(corrupt), label); err == nil {
				t.Errorf("%s with byte %d changed gave %.30q", format, at, got)
			}
		}
	}
}

func TestBodyKeepsTheSourcesErrorAndItsLimit(t *testing.T) {
	lost := io.MultiReader(strings.NewReader("<html>"), iotest.ErrReader(io.ErrClosedPipe))
	if _, err := readBody(lost, "gzip"); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a lost connection gave %v", err)
	}
	if _, err := readBody(strings.NewReader("x"), "gzip,gzip,gzip,gzip"); err == nil || !strings.Contains(err.Error(), "more than 3 codings") {
		t.Errorf("four codings gave %v", err)
	}
}

func TestAMislabelledBodyThroughNetHTTP(t *testing.T) {
	for name, sent := range map[string][]byte{"plain": text, "a comment after": append(compress(t, text, "gzip"), "<!-- cached -->"...)} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(sent)
		}))
		defer server.Close()
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
		req.Header.Set("Accept-Encoding", "gzip")
		resp, err := server.Client().Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		if got, err := readBody(resp.Body, resp.Header.Get("Content-Encoding")); err != nil || !bytes.Equal(got, text) {
			t.Errorf("%s: read %d of %d bytes, error %v", name, len(got), len(text), err)
		}
	}
}
