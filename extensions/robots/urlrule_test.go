package robots_test

import (
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/extensions/robots"
)

func TestARuleThatIsAURLBindsItsOwnHost(t *testing.T) {
	for _, c := range []struct{ rule, allowed, refused string }{
		{"https://a.test/private", "https://a.test/ https://b.test/private https://sub.a.test/private",
			"https://a.test/private/x http://a.test:8080/private https://www.a.test/private"},
		{"HTTP://WWW.A.test.:80/private", "https://a.test/Private", "https://a.test/private"},
		{"http://a.test:8080/private", "http://a.test/private", "http://a.test:8080/private"},
		{"http://[::1]:8080/private", "http://[::2]:8080/private", "http://[::1]:8080/private"},
		{"https://bücher.test/é", "https://bucher.test/é", "https://xn--bcher-kva.test/%C3%A9"},
		{"https://a.test/*.pdf$", "https://a.test/a.pdfx", "https://a.test/b/a.pdf"},
		{"https://a.test?q=", "https://a.test/", "https://a.test/?q=1"},
		{"https://a.test", "https://b.test/", "https://a.test/x"},
		{"*://*.a.test/private", "https://b.test/private", "https://sub.a.test/private https://a.test/private"},
		{"//a.test/private", "https://b.test/private", "https://a.test/private https://b.test//a.test/private"},
		{"www.a.test/private", "https://b.test/private", "https://a.test/private https://b.test/www.a.test/private"},
		{"*.test", "https://a.test/", "https://a.test/x.test"},
		{"/https://a.test/private", "https://a.test/private", "https://a.test/https://a.test/private"},
		{"https://a.test/p\nAllow: /p/open", "https://a.test/p/open", "https://a.test/p/shut"},
		{"/\nAllow: https://a.test/open", "", "https://a.test/open"},
	} {
		file := everyone + "Disallow: " + c.rule
		client, _ := clientFor(answer(200, file))
		for want, list := range map[robots.Decision]string{robots.Allowed: c.allowed, robots.Refused: c.refused} {
			for url := range strings.FieldsSeq(list) {
				if fetched, parsed := client.Check(t.Context(), url), judge(file, url); fetched.Decision != want || parsed.Decision != want {
					t.Errorf("%q: %s is %v by Check and %v by Test, want %v", c.rule, url, fetched.Decision, parsed.Decision, want)
				}
			}
		}
	}
}

func TestWithNoHostARuleWithASchemeIsObeyed(t *testing.T) {
	const file = everyone + "Disallow: https://a.test/private\nDisallow: //admin/x\nDisallow: old.site/y"
	v := judge(file, "/private")
	if v.Decision != robots.Refused || v.Rule != "Disallow: https://a.test/private" || v.Line != 2 || !strings.Contains(v.Note, "host") {
		t.Errorf("got %+v", v)
	}
	for _, path := range []string{"/", "/x", "/y"} {
		if v := judge(file, path); v.Decision != robots.Allowed {
			t.Errorf("%s: %+v", path, v)
		}
	}
}
