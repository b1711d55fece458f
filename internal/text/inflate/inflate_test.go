package inflate_test

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"go.uber.org/goleak"

	"github.com/collycrawl/collycrawl/internal/text/inflate"
)

var text = []byte(strings.Repeat("a polite crawler reads this line\n", 9000))

func compress(t *testing.T, data []byte, formats ...string) []byte {
	t.Helper()
	for _, format := range formats {
		var out bytes.Buffer
		var w io.WriteCloser
		switch format {
		case "gzip":
			w = gzip.NewWriter(&out)
		case "zlib":
			w = zlib.NewWriter(&out)
		case "raw":
			w, _ = flate.NewWriter(&out, flate.DefaultCompression)
		case "br":
			w = brotli.NewWriter(&out)
		case "zstd":
			w, _ = zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1))
		}
		if _, err := w.Write(data); err != nil {
			t.Fatal(err)
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		data = out.Bytes()
	}
	return data
}

func readAll(r io.Reader, contentEncoding string) ([]byte, error) {
	plain, err := inflate.Body(r, contentEncoding)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(plain)
}

func TestEveryCodingIsUndone(t *testing.T) {
	for contentEncoding, formats := range map[string][]string{
		"": nil, "identity": nil,
		"gzip": {"gzip"}, " X-GZip ": {"gzip"},
		"deflate": {"zlib"}, "Deflate": {"raw"},
		"br": {"br"}, "zstd": {"zstd"},
		"gzip, br":                    {"gzip", "br"},
		"zstd,identity,,deflate,gzip": {"zstd", "zlib", "gzip"},
	} {
		t.Run(contentEncoding, func(t *testing.T) {
			sent := compress(t, text, formats...)
			got, err := readAll(iotest.OneByteReader(bytes.NewReader(sent)), contentEncoding)
			if err != nil || !bytes.Equal(got, text) {
				t.Errorf("read %d of %d bytes, error %v", len(got), len(text), err)
			}
			if got, err := readAll(strings.NewReader(""), contentEncoding); err != nil || len(got) != 0 {
				t.Errorf("an empty body gave %q, %v", got, err)
			}
			if _, err := readAll(bytes.NewReader(sent[:len(sent)/2]), contentEncoding); err == nil && formats != nil {
				t.Error("half a stream gave no error")
			}
		})
	}
}

func TestErrorsKeepTheirCause(t *testing.T) {
	broken := errors.New("connection lost")
	if _, err := readAll(iotest.ErrReader(broken), "br"); !errors.Is(err, broken) {
		t.Errorf("a failing source: %v", err)
	}
}

func TestZstdWindowIsBounded(t *testing.T) {
	frame := func(windowLog byte) io.Reader { // one raw block that holds "x"
		return bytes.NewReader([]byte{0x28, 0xb5, 0x2f, 0xfd, 0, (windowLog - 10) << 3, 9, 0, 0, 'x'})
	}
	if got, err := readAll(frame(23), "zstd"); err != nil || string(got) != "x" {
		t.Errorf("an 8 MiB window gave %q, %v", got, err)
	}
	if _, err := readAll(frame(24), "zstd"); err == nil {
		t.Error("a 16 MiB window was accepted")
	}
}

func TestNothingRunsWithoutClose(t *testing.T) {
	defer goleak.VerifyNone(t)
	plain, err := inflate.Body(bytes.NewReader(compress(t, bytes.Repeat(text, 8), "zstd")), "zstd")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := plain.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
}

func TestANestedStreamThatGivesNothingEnds(t *testing.T) {
	skippableFrame := append([]byte{0x50, 0x2a, 0x4d, 0x18, 0, 0, 0x10, 0}, make([]byte, 1<<20)...)
	sent := bytes.Repeat(compress(t, skippableFrame, "zstd"), 70)
	if _, err := readAll(bytes.NewReader(sent), "zstd, zstd"); err == nil || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("error %v, want one that names the limit", err)
	}
}
