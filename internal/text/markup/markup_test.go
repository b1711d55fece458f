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
	"golang.org/x/net/html/atom"
)

func describe(kind html.TokenType, raw []byte, name, href string) string {
	return fmt.Sprintf("%v %q %q %q", kind, raw, name, href)
}

func guarded(t *Tokenizer) (tokens []string) {
	t.AllowCDATA(true)
	for kind := t.Next(); kind != html.ErrorToken; kind = t.Next() {
		tokens = append(tokens, describe(kind, t.Raw(), string(t.Name()), t.Attr("href")))
	}
	return tokens
}

func unguarded(document string) (tokens []string) {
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
		if kind != html.StartTagToken || !holdsRawText(atom.Lookup(name)) {
			z.NextIsNotRawText()
		}
		tokens = append(tokens, describe(kind, raw, string(name), string(href)))
	}
	return tokens
}

func TestTokensAreThoseOfTheLibrary(t *testing.T) {
	long := strings.Repeat("x", longTag)
	pieces := []string{
		"<a ", "<a ", "<script ", "<title ", "</script>", "</title>", "</a ", ">", ">", ">", " />", ` z href="x"/>`, "<", " ", "\n", "=", `"`, "'",
		" href=b ", ` HREF="c&amp;d&copy=>"`, " href ", " e=f ", long, long[20:], " g='" + long + "'", "<!--", "-->", "<![CDATA[", "]]>",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var document string
		for range random.IntN(40) {
			document += pieces[random.IntN(len(pieces))]
		}
		document += `'">` // an open tag at the very end gives no token either way
		want := unguarded(document)
		stream := NewStream(iotest.HalfReader(strings.NewReader(document)), 1<<20, "href")
		for _, got := range [][]string{guarded(New([]byte(document), "href")), guarded(stream)} {
			if !slices.Equal(got, want) {
				t.Fatal(strings.ReplaceAll(fmt.Sprintf("%q\n got %v\nwant %v", document, got, want), long[20:], "…"))
			}
		}
	}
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
	if allocations > longTag {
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
		tokens := NewStream(io.MultiReader(strings.NewReader(document), iotest.ErrReader(io.ErrClosedPipe)), 1<<16)
		if guarded(tokens); !errors.Is(tokens.Err(), want) {
			t.Errorf("%.20q: error %v, want %v", document, tokens.Err(), want)
		}
	}
}
