//go:build !race

// The race detector would make these tests many times slower.

package pdf_test

import (
	"compress/zlib"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
	"unicode"

	"github.com/collycrawl/collycrawl/extensions/content/pdf"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func TestRealManualsKeepTheWordsThatPdftotextFinds(t *testing.T) {
	for _, name := range []string{"bash/bash.pdf", "bash/bashref.pdf", "libtasn1-doc/libtasn1.pdf"} {
		path := "/usr/share/doc/" + name
		reference, err := exec.Command("pdftotext", path, "-").Output()
		if err != nil {
			testsite.Missing(t, "pdftotext and "+path)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		doc, err := pdf.Read(t.Context(), data, base)
		if err != nil {
			t.Fatal(err)
		}
		ours, theirs, found := map[string]int{}, words(string(reference)), 0
		for _, word := range words(doc.Text()) {
			ours[word]++
		}
		for _, word := range theirs {
			if ours[word]--; ours[word] >= 0 {
				found++
			}
		}
		t.Logf("%s: %.2f%% of %d words", name, 100*float64(found)/float64(len(theirs)), len(theirs))
		if found == 0 || found*100 < len(theirs)*99 {
			t.Errorf("%s: less than 99%% of the words are there", name)
		}
	}
}

func TestAPageThatInflatesBeyondTheMemoryLimitFails(t *testing.T) {
	var page strings.Builder
	w, _ := zlib.NewWriterLevel(&page, zlib.BestSpeed)
	for range 600 {
		_, _ = w.Write(make([]byte, 1<<20))
	}
	_ = w.Close()
	file := testsite.PDF{Pages: []string{page.String()}, Filter: "/FlateDecode"}
	if _, err := pdf.Read(t.Context(), []byte(file.String()), base); !errors.Is(err, pdf.ErrLimit) || !strings.Contains(err.Error(), "memory") {
		t.Errorf("got %v", err)
	}
	read(t, testsite.PDF{Pages: hello})
}
