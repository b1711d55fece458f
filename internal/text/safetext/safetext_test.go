package safetext_test

import (
	"net/url"
	"testing"

	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

func TestClean(t *testing.T) {
	for in, want := range map[string]string{
		"12345678":   "12345678",
		"123456789":  "1234567…",
		"a\r\nb":     "a  b",
		"\x1b[2J":    "\ufffd[2J",
		"\u009b\xff": "\ufffd\ufffd",
		"a\u202eb":   "a\ufffdb",
	} {
		if got := safetext.Clean(in, 8); got != want {
			t.Errorf("Clean(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestURLDropsCredentials(t *testing.T) {
	u := &url.URL{Scheme: "https", Host: "site.test", Path: "/a", User: url.UserPassword("me", "secret")}
	if got := safetext.URL(u); got != "https://site.test/a" {
		t.Errorf("got %q", got)
	}
}
