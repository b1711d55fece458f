package botauth_test

import (
	"net/http"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/botauth"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestACollectorSignsEveryRequestAsItLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		routes := testsite.Routes{
			// Both waits are longer than a signature lasts.
			"/a": testsite.InTurn(testsite.Throttle("90"), testsite.Redirect("https://b.test/b")),
			"/b": testsite.InTurn(testsite.Throttle("90"), testsite.Redirect("http://c.test/c")),
			"/c": testsite.Text("done"),
		}
		s := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Host == "c.test" {
				if r.Header["Signature"] != nil {
					t.Errorf("plain http got %v", r.Header)
				}
			} else if err := testsite.VerifySignature(public(key), r, r.Header); err != nil {
				t.Errorf("%s%s: %v", r.Host, r.URL, err)
			}
			routes.ServeHTTP(w, r)
		}))
		c := colly.NewCollector()
		c.WithTransport(s.transport)
		must(extensions.Polite(c, extensions.OnSend(must(botauth.New(key, "https://bot.example")).Sign)))
		if err := c.Visit("https://a.test/a"); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, r := range s.requests {
			got = append(got, r.Host+r.URL.Path)
		}
		want := []string{"a.test/robots.txt", "a.test/a", "a.test/a", "b.test/robots.txt", "b.test/b", "b.test/b", "c.test/robots.txt", "c.test/c"}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
