package progress_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"golang.org/x/text/encoding/unicode"

	"github.com/collycrawl/collycrawl/progress"
)

const goodLine = `{"event":"progress","v":1,"scope":"example.com","phase":"pages","read":12,"failed":1,"queued":40,"total":120,"cap":2000}`

func TestReaderFindsTheLine(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(goodLine + "\r\n")
	for name, input := range map[string]string{
		"no last newline": goodLine,
		"BOM and CRLF":    "\uFEFF" + goodLine + "\r\n\r\n",
		"a later BOM":     "log\n\uFEFF" + goodLine + "\n",
		"lone CR":         "log\r" + goodLine + "\r",
		"UTF-16":          utf16,
		"unknown fields":  `{"new":{"read":[1]},` + goodLine[1:],
		"other lines":     "panic: \xff\nnull\n[1]\n" + `{"event":"skip","v":9,"read":"x"}` + "\n" + `{"event":3}` + "\n" + goodLine,
		"a very long log": strings.Repeat("x", 1<<20+100) + goodLine + "\n" + goodLine,
		"a cut last line": goodLine + "\n" + goodLine[:50],
	} {
		t.Run(name, func(t *testing.T) {
			r := progress.NewReader(iotest.HalfReader(strings.NewReader(input)))
			line, err := r.Next()
			if err != nil || line.Scope != site || line.Read != 12 || *line.Total != 120 {
				t.Fatalf("Next = %+v, %v", line, err)
			}
			_, err = r.Next()
			equal(t, "error at the end", err, io.EOF)
		})
	}
}

func TestReaderNamesABadLineAndGoesOn(t *testing.T) {
	for input, want := range map[string]string{
		`{"event":"progress","v":2,"read":{}}`:  "unknown version 2; this reader knows version 1",
		`{"event":"progress"}`:                  "unknown version (none given)",
		`{"event":"progress","v":1,"read":"x"}`: "Line.read",
	} {
		r := progress.NewReader(strings.NewReader("log\r\n" + input + "\r\n" + goodLine))
		_, err := r.Next()
		if err == nil || !strings.Contains(err.Error(), "line 2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want line 2 and %q", input, err, want)
		}
		equal(t, "is ErrVersion", errors.Is(err, progress.ErrVersion), strings.Contains(want, "version"))
		_, err = r.Next()
		equal(t, "next error", err, nil)
	}
}

func TestReaderDoesNotWaitForMoreAndPassesOnErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, out := io.Pipe()
		go func() { _, _ = io.WriteString(out, goodLine+"\nhalf a li") }()
		r := progress.NewReader(in)
		_, err := r.Next()
		equal(t, "error", err, nil)
		out.CloseWithError(io.ErrUnexpectedEOF)
		_, err = r.Next()
		equal(t, "error", err, io.ErrUnexpectedEOF)
	})
}

// Whatever comes before it, a good line is found.
func FuzzReader(f *testing.F) {
	for _, seed := range []string{"", goodLine, goodLine[:40], "\uFEFF\r\n", `{"event":"progress","v":2}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, noise string) {
		r := progress.NewReader(strings.NewReader(noise + "\n" + goodLine))
		var last progress.Line
		for calls := 0; ; calls++ {
			line, err := r.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			if calls > len(noise) || err == nil && line.V != 1 {
				t.Fatalf("call %d gave %+v, %v", calls, line, err)
			}
			last = line
		}
		if utf16 := strings.HasPrefix(noise, "\xff\xfe") || strings.HasPrefix(noise, "\xfe\xff"); !utf16 {
			equal(t, "read", last.Read, 12)
		}
	})
}
