package markup

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/net/html"
)

func describe(kind html.TokenType, raw []byte, name, href, text string) string {
	return fmt.Sprintf("%v %q %q %q %q", kind, raw, name, href, text)
}

func ourTokens(t *Tokenizer) (tokens []string) {
	t.AllowCDATA(true)
	for kind := t.Next(); kind != html.ErrorToken; kind = t.Next() {
		tokens = append(tokens, describe(kind, t.Raw(), string(t.Name()), t.Attr("href"), t.Text()))
	}
	return tokens
}

func libraryTokens(document string) (tokens []string) {
	z := html.NewTokenizer(strings.NewReader(document))
	z.AllowCDATA(true)
	for kind := z.Next(); kind != html.ErrorToken; kind = z.Next() {
		raw := slices.Clone(z.Raw())
		name, more := z.TagName()
		var href []byte
		for more {
			var key, value []byte
			if key, value, more = z.TagAttr(); string(key) == "href" && href == nil {
				href = value
			}
		}
		if kind == html.SelfClosingTagToken && endsInRepeatedValue(raw) {
			kind = html.StartTagToken
		}
		if kind != html.StartTagToken || !holdsRawText(string(name)) {
			z.NextIsNotRawText()
		}
		tokens = append(tokens, describe(kind, raw, string(name), string(href), string(z.Text())))
	}
	return tokens
}

// endsInRepeatedValue finds a tag such as <a b b=c/>. The library forgets a repeated attribute,
// and so takes the last slash of its value for the tag's own, which the standard does not.
func endsInRepeatedValue(tag []byte) bool {
	seen, isRepeat := map[string]bool{}, false
	_, selfClosing := ScanTag(tag, func(a Attribute) {
		name := strings.ToLower(string(a.Name))
		isRepeat, seen[name] = seen[name], true
	})
	return isRepeat && !selfClosing
}

// checkAgreement reads document from memory, and as a stream whose first read ends at cut.
func checkAgreement(t *testing.T, document string, cut int) {
	t.Helper()
	stream := NewStream(strings.NewReader(document[cut:]), 1<<20, "href")
	stream.window.WriteString(document[:cut])
	want := libraryTokens(document)
	for _, got := range [][]string{ourTokens(New([]byte(document), "href")), ourTokens(stream)} {
		if !slices.Equal(got, want) {
			t.Fatalf("%q, cut at %d\n got %v\nwant %v", document, cut, got, want)
		}
	}
}

func TestTokensAreThoseOfTheLibrary(t *testing.T) {
	pieces := []string{
		"<p>", "</p>", "<a href=b>", "<a ", "<a ", "<h1", "<1", "</1>", "</a", "</a ", "</A>", "<A ", "<a:b ", "</>", "</", "<?", "<!", "<!--", "-->",
		"<!DOCTYPE ", "<![CDATA[", "]]>", "<title>", "<title ", "</title>", "<script>", "<SCRIPT ", "</script>", "<plaintext ",
		">", ">", ">", " />", "/", "<", " ", "\n", "=", `"`, "'", "words", "&amp;", "&copy", "\r\n", "\x00", "é",
		"href", " href ", " href=b ", " HREF='c>'", ` href=""`, " href=d/", ` HREF="c&amp;d&copy=>"`, ` z href="x"/>`, " e=f ",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var document string
		for range random.IntN(25) {
			document += pieces[random.IntN(len(pieces))]
		}
		checkAgreement(t, document, random.IntN(len(document)+1))
	}
}

func FuzzTokens(f *testing.F) {
	f.Add(`<!doctype html><title>a &amp; b</title><script><!--<script></script>--></script><A href='x&lt;'/>`, uint(20))
	f.Fuzz(func(t *testing.T, document string, cut uint) {
		checkAgreement(t, document, int(cut%uint(len(document)+1)))
	})
}

func TestALongTagTakesNoMemoryForItsAttributes(t *testing.T) {
	var document strings.Builder
	document.WriteString(`text<a title=">"`)
	for i := range 100_000 {
		fmt.Fprintf(&document, " a%d", i)
	}
	page := []byte(document.String() + " href=last>")
	allocations := testing.AllocsPerRun(1, func() {
		tokens := New(page, "href")
		tokens.Next()
		if tokens.Next(); tokens.Attr("href") != "last" {
			t.Errorf("href = %q", tokens.Attr("href"))
		}
	})
	if allocations > 10 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestAStreamEndsWithItsCause(t *testing.T) {
	for document, want := range map[string]error{
		"<a>text":                           io.ErrClosedPipe,
		"<a href='cut":                      io.ErrClosedPipe,
		strings.Repeat("<a>", 1<<16):        io.ErrClosedPipe,
		strings.Repeat("x", 1<<17):          ErrTooLong,
		"<a" + strings.Repeat(" b", 1<<16):  ErrTooLong,
		"<!--" + strings.Repeat("x", 1<<17): ErrTooLong,
	} {
		tokens := NewStream(io.MultiReader(strings.NewReader(document), iotest.ErrReader(io.ErrClosedPipe)), 1<<16, "href")
		if ourTokens(tokens); !errors.Is(tokens.Err(), want) {
			t.Errorf("%.20q: error %v, want %v", document, tokens.Err(), want)
		}
	}
}
