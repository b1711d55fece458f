package urls_test

import (
	"errors"
	"net/url"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

func TestHostAndOrigin(t *testing.T) {
	for _, tc := range []struct{ url, host, origin string }{
		{"HTTPS://Example.COM./a?b#c", "example.com", "https://example.com"},
		{"https://u:p@example.com:443/", "example.com", "https://example.com"},
		{"http://a-1.example.com/", "a-1.example.com", "http://a-1.example.com"},
		{"http://example.com./", "example.com", "http://example.com"},
		{"http://example.com:80", "example.com", "http://example.com"},
		{"http://example.com:", "example.com", "http://example.com"},
		{"http://example.com:443", "example.com", "http://example.com:443"},
		{"https://example.com:80", "example.com", "https://example.com:80"},
		{"https://BÜCHER.example", "xn--bcher-kva.example", "https://xn--bcher-kva.example"},
		{"http://[::1]/", "::1", "http://[::1]"},
		{"http://[::1]:8080/", "::1", "http://[::1]:8080"},
	} {
		u, err := url.Parse(tc.url)
		if err != nil {
			t.Fatal(err)
		}
		if host, origin := urls.Host(u), urls.Origin(u); host != tc.host || origin != tc.origin {
			t.Errorf("%s: got %q and %q, want %q and %q", tc.url, host, origin, tc.host, tc.origin)
		}
	}
}

func TestIsWeb(t *testing.T) {
	for scheme, want := range map[string]bool{"http": true, "https": true, "ftp": false, "": false} {
		if got := urls.IsWeb(&url.URL{Scheme: scheme}); got != want {
			t.Errorf("%q: got %v", scheme, got)
		}
	}
}

func TestResolveSpellsAsABrowser(t *testing.T) {
	for ref, want := range map[string]string{
		"":                            "https://a.test/x/y?q",
		"#top":                        "https://a.test/x/y?q",
		"z#top":                       "https://a.test/x/z",
		"../../z":                     "https://a.test/z",
		"%2e%2e/z":                    "https://a.test/z",
		"?b=2&a=1":                    "https://a.test/x/y?b=2&a=1",
		"\t\\a\n b\t":                 "https://a.test/a%20b",
		"/é/100%/a%2Fb":               "https://a.test/%C3%A9/100%25/a%2Fb",
		"//B.test:443":                "https://b.test/",
		"HTTP://u:p@bücher.test:080/": "http://u:p@xn--bcher-kva.test/",
		"http://0x7f.1/":              "http://127.0.0.1/",
	} {
		got, err := urls.Resolve("https://a.test/x/y?q", ref)
		if err != nil || got.String() != want {
			t.Errorf("%q = %v, %v; want %s", ref, got, err, want)
		} else if again, err := urls.Resolve("", want); err != nil || again.String() != want {
			t.Errorf("%q is respelt as %v, %v", want, again, err)
		}
	}
}

func TestResolveRefusesWithoutQuoting(t *testing.T) {
	for ref, want := range map[string]string{
		"/secret":                  "not a valid URL",
		"http://u:secret@/":        "not a valid URL",
		"http://u:secret@a:99999/": "not a valid URL",
		"ftp://u:secret@a.test/":   "only http and https",
		"http://a.test/" + strings.Repeat("a", urls.MaxLength):   "longer than 8192",
		"http://a.test/" + strings.Repeat("é", urls.MaxLength/4): "longer than 8192",
	} {
		_, err := urls.Resolve("", ref)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.40q: error = %v, want %q", ref, err, want)
		}
	}
	if _, err := urls.Resolve("https://a.test/", "mailto:a@a.test"); !errors.Is(err, urls.ErrNotWeb) {
		t.Errorf("mailto: error = %v", err)
	}
}

func TestResolveKeepsEscapedSlashesAndBoundsItsWork(t *testing.T) {
	if u, err := urls.Resolve("", "http://a.test/a%2Fb|c^?q=|"); err != nil || u.String() != "http://a.test/a%2Fb%7Cc%5E?q=|" {
		t.Errorf("got %v, %v", u, err)
	}
	for _, ref := range []string{"http://" + strings.Repeat("@", 8000) + "a.test/", "http://./"} {
		if _, err := urls.Resolve("", ref); err == nil {
			t.Errorf("%.20q was accepted", ref)
		}
	}
}
