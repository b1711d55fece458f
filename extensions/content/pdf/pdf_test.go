package pdf_test

import (
	"context"
	"errors"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/extensions/content/pdf"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

var (
	base  = &url.URL{Scheme: "https", Host: "a.test", Path: "/docs/a.pdf"}
	at    = testsite.Print
	hello = []string{at(72, 700, "Hello")}
)

func read(t *testing.T, file testsite.PDF, opts ...pdf.Option) *pdf.Document {
	t.Helper()
	doc, err := pdf.Read(t.Context(), []byte(file.String()), base, opts...)
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestTextComesInReadingOrder(t *testing.T) {
	for name, c := range map[string]struct {
		pages []string
		want  string
	}{
		"pages, one of them blank": {[]string{at(72, 700, "one"), "", at(72, 700, "two")}, "one\n\ntwo\n"},
		"paragraphs":               {[]string{at(72, 700, "one", "two") + at(72, 660, "three")}, "one\ntwo\n\nthree\n"},
		"columns":                  {[]string{at(72, 700, "one", "two") + at(72, 600, "three") + at(320, 700, "four", "five")}, "one\ntwo\n\nthree\n\nfour\nfive\n"},
		"drawn from the bottom up": {[]string{at(72, 50, "footer") + at(72, 600, "body") + at(72, 700, "heading")}, "heading\n\nbody\n\nfooter\n"},
		"upside down":              {[]string{"-1 0 0 -1 612 792 cm " + at(72, 700, "one") + at(72, 600, "two")}, "one\ntwo\n"},
		"a typesetter's hyphen":    {[]string{at(72, 700, "a para-", "graph")}, "a paragraph\n"},
		"an author's hyphen":       {[]string{at(72, 700, "read-only is read-", "only in UTF-", "8 and non-", "English")}, "read-only is read-only in UTF-8 and non-English\n"},
		"an exponent":              {[]string{"BT /F 10 Tf 72 700 Td (at most 2) Tj /F 7 Tf 4 Ts (64) Tj /F 10 Tf 0 Ts ( of 1000) Tj ET"}, "at most 2^64 of 1000\n"},
		"a space made by spacing":  {[]string{"BT /F 10 Tf 72 700 Td (an) Tj 3 Tc (yw) Tj 0 Tc -3 Tw [300 (or d)] TJ ET"}, "any word\n"},
		"spaced-out letters":       {[]string{"BT /F 10 Tf 72 700 Td 3 Tc (BIG NEWS) Tj ET"}, "BIG NEWS\n"},
		"digits set apart":         {[]string{"BT /F 10 Tf 72 700 Td 3 Tc (123) Tj ET"}, "1 2 3\n"},
		"beyond ASCII":             {[]string{at(72, 700, "caf\xe9 \xbd \x80")}, "café ½ €\n"},
		"a control character":      {[]string{at(72, 700, "a\x1b[2Jb")}, "a\ufffd[2Jb\n"},
	} {
		if got := read(t, testsite.PDF{Pages: c.pages}).Text(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestMarkdownEscapesWhatThePDFPrints(t *testing.T) {
	doc := read(t, testsite.PDF{Info: "/Title(C# *now*)", Pages: []string{
		at(72, 720, "C# *now*") + at(72, 690, "# <b>a</b> &amp; [b](c)", "1. 2*3 a_b `c`", "1.5 - 2", "---", "> a|b"),
	}})
	want := "# C\\# \\*now\\*\n\n\\# \\<b>a\\</b> \\&amp; \\[b](c)\n1\\. 2\\*3 a\\_b \\`c\\`\n1.5 - 2\n\\---\n\\> a\\|b\n"
	if got := doc.Markdown(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestMetadataIsTheDocumentsOwn(t *testing.T) {
	titled := testsite.XMP("", `<dc:title><rdf:Alt><rdf:li xml:lang="x-default">Q &amp; A</rdf:li></rdf:Alt></dc:title>`)
	for want, file := range map[string]testsite.PDF{
		"A\ufffd b|Ann|Why": {Info: `/Title(A\001\nb)/Author(Ann)/Subject(Why)`, XMP: titled},
		"日本||":              {Info: `/Title<FEFF65E5672C>`},
		"Q & A||":           {XMP: titled},
		"||":                {PageXMP: titled},
	} {
		file.Pages = hello
		if doc := read(t, file); doc.Title+"|"+doc.Author+"|"+doc.Description != want {
			t.Errorf("got %+v, want %q", doc, want)
		}
	}
}

func TestLinksAreWebAddressesAndComeOnce(t *testing.T) {
	doc := read(t, testsite.PDF{Pages: []string{at(72, 700, "http://printed.test/")}, Links: []string{
		"/S/URI/URI(../b.html#top)", "/S/URI/URI(https://a.test/b.html)", "/S/URI/URI(http://ann:secret@b.test/)", "/S/GoToR/F(c.pdf)/D[0/Fit]",
		"/S/URI/URI(mailto:ann@a.test)", "/S/URI/URI(file:///notes.txt)", "/S/URI", "/S/Launch/F(program.exe)", "/S/GoTo/D[0/Fit]",
	}})
	if want := []string{"https://a.test/b.html", "http://b.test/", "https://a.test/docs/c.pdf"}; !slices.Equal(doc.Links, want) {
		t.Errorf("got %q, want %q", doc.Links, want)
	}
}

func TestAReservationInTheMetadataHolds(t *testing.T) {
	// qpdf --encrypt "" owner 256 -- --object-streams=generate made this from a PDF like the others.
	encrypted, err := os.ReadFile("testdata/reserved-encrypted.pdf")
	if err != nil {
		t.Fatal(err)
	}
	const policy = "https://a.test/licence"
	for name, file := range map[string]string{
		"elements":   testsite.PDF{Pages: hello, XMP: testsite.XMP("", "<tdm:reservation> 1 </tdm:reservation><tdm:policy>"+policy+"</tdm:policy>")}.String(),
		"attributes": testsite.PDF{Pages: hello, XMP: testsite.XMP(`tdm:reservation="1" tdm:policy="`+policy+`"`, "")}.String(),
		"encrypted":  string(encrypted),
	} {
		doc, err := pdf.Read(t.Context(), []byte(file), base)
		if optOut, _ := errors.AsType[*pdf.OptOutError](err); doc != nil || !errors.Is(err, pdf.ErrOptedOut) || optOut.Signals[1].Value != policy {
			t.Errorf("%s: got %v, %v", name, doc, err)
		}
		doc, err = pdf.Read(t.Context(), []byte(file), base, pdf.IgnoreOptOut())
		if err != nil || doc.Text() != "Hello\n" || len(doc.Signals) != 2 {
			t.Errorf("%s, ignored: got %v, %v", name, doc, err)
		}
	}
	for _, attributes := range []string{`tdm:reservation="0"`, `dc:reservation="1"`} {
		if doc := read(t, testsite.PDF{Pages: hello, XMP: testsite.XMP(attributes, "")}); doc.Signals != nil {
			t.Errorf("%s gives %v", attributes, doc.Signals)
		}
	}
}

func TestWhatCannotBeReadSaysWhy(t *testing.T) {
	whole := testsite.PDF{Pages: []string{at(72, 700, "one"), at(72, 700, "two")}, Links: []string{"/S/URI/URI(/a)"}}.String()
	for name, c := range map[string]struct {
		file string
		want error
		opts []pdf.Option
	}{
		"a scan":         {file: testsite.PDF{Pages: []string{"600 0 0 700 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"}}.String(), want: pdf.ErrNoText},
		"a password":     {file: testsite.PDF{Pages: hello, Trailer: testsite.Password}.String(), want: pdf.ErrLocked},
		"an empty file":  {want: pdf.ErrDamaged},
		"a web page":     {file: "<html>Not found</html>", want: pdf.ErrDamaged},
		"half a file":    {file: whole[:len(whole)/2], want: pdf.ErrDamaged},
		"no end":         {file: strings.Split(whole, "startxref")[0], want: pdf.ErrDamaged},
		"a missing page": {file: strings.Replace(whole, "/Count 2", "/Count 3", 1), want: pdf.ErrDamaged},
		"many pages":     {whole, pdf.ErrLimit, []pdf.Option{pdf.WithMaxPages(1)}},
		"much text":      {whole, pdf.ErrLimit, []pdf.Option{pdf.WithMaxOutput(len("onetwo"+"https://a.test/a") - 1)}},
	} {
		if doc, err := pdf.Read(t.Context(), []byte(c.file), base, c.opts...); doc != nil || !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, %v; want %v", name, doc, err, c.want)
		}
	}
}

func TestAReadingThatIsStoppedFreesItsEngine(t *testing.T) {
	read(t, testsite.PDF{Pages: hello}) // starts the engine
	slow := []byte(testsite.PDF{Pages: slices.Repeat([]string{strings.Repeat(at(72, 700, "word"), 3000)}, 50)}.String())
	var readers sync.WaitGroup
	for range 3 { // more than there are engines
		readers.Go(func() {
			if _, err := pdf.Read(t.Context(), slow, base, pdf.WithMaxTime(time.Millisecond)); !errors.Is(err, pdf.ErrLimit) {
				t.Errorf("out of time: got %v", err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			if _, err := pdf.Read(ctx, slow, base); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("with a deadline: got %v", err)
			}
		})
	}
	readers.Wait()
	read(t, testsite.PDF{Pages: hello})
}
