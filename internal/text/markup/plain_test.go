package markup

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

func TestPlainTokensAreThoseOfTheLibrary(t *testing.T) {
	pieces := []string{
		"<p>", "</p>", "<a href=b>", "<a ", "<a ", "<h1", "<1", "</1>", "</a", "</A>", "<A ", "<a:b ", "</>", "<?", "<!", "<!--", "-->", "<title>", "</title>",
		">", ">", ">", "/", "<", " ", "=", `"`, "'", "words", "&amp;", "\r\n", "\x00", "é", "href", " HREF='c>'", ` href=""`, " href=d/",
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 20_000 {
		var document string
		for range random.IntN(20) {
			document += pieces[random.IntN(len(pieces))]
		}
		document += `'">`
		if got, want := guarded(New([]byte(document), "href")), unguarded(document); !slices.Equal(got, want) {
			t.Fatalf("%q\n got %v\nwant %v", document, got, want)
		}
	}
}

func TestPlainTextIsUnescaped(t *testing.T) {
	const document = "as written<p>a &amp; b\r\nc\x00</p>"
	tokens, library := New([]byte(document)), html.NewTokenizer(strings.NewReader(document))
	for tokens.Next() != html.ErrorToken {
		library.Next()
		if got, want := tokens.Text(), string(library.Text()); got != want {
			t.Errorf("text %q, want %q", got, want)
		}
	}
}
