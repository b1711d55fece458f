package cookiefile_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/net/publicsuffix"
	"golang.org/x/text/encoding/unicode"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/cookiefile"
)

const sample = "# Netscape HTTP Cookie File\n\n" +
	".example.com\tTRUE\t/\tFALSE\t0\twide\t1\n" +
	"example.com\tFALSE\t/\tFALSE\t32503680000\thost\ta=b\n" +
	"#HttpOnly_example.com\tFALSE\t/\tTRUE\t0\tsecure\t\"3\"\n" +
	"example.com\tFALSE\t/docs\tFALSE\t0\tempty\t\n" +
	"example.com\tFALSE\t/\tFALSE\t1000\texpired\t5\n"

func load(t *testing.T, file string) (http.CookieJar, cookiefile.Summary, error) {
	t.Helper()
	jar, err := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List})
	if err != nil {
		t.Fatal(err)
	}
	summary, err := cookiefile.Load(jar, strings.NewReader(file))
	return jar, summary, err
}

// sent returns the Cookie header of a request for address.
func sent(t *testing.T, jar http.CookieJar, address string) string {
	t.Helper()
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	var pairs []string
	for _, cookie := range jar.Cookies(u) {
		pairs = append(pairs, cookie.Name+"="+cookie.Value)
	}
	return strings.Join(pairs, "; ")
}

func TestEachCookieKeepsItsScopeHoweverTheFileWasSaved(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	for name, file := range map[string]string{
		"as curl writes it": sample,
		"CRLF and BOM":      "\uFEFF" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(sample, "\n", "\r"),
		"UTF-16":            utf16,
		"spaces for tabs":   strings.ReplaceAll(sample, "\t", "    "),
		"trimmed lines":     strings.ReplaceAll(sample, "\t\n", "\n"),
		"padded lines":      strings.ReplaceAll(sample, "\n", " \t\n  "),
		"lower case":        strings.ReplaceAll(sample, "TRUE", "true"),
	} {
		t.Run(name, func(t *testing.T) {
			jar, summary, err := load(t, file)
			if err != nil || summary.Loaded != 4 || summary.Expired != 1 || summary.Skipped != nil {
				t.Fatalf("%+v, error %v", summary, err)
			}
			for address, want := range map[string]string{
				"https://example.com/docs/a": `empty=; wide=1; host=a=b; secure="3"`,
				"http://example.com/docs2":   "wide=1; host=a=b",
				"https://www.example.com/":   "wide=1",
				"https://notexample.com/":    "",
			} {
				if got := sent(t, jar, address); got != want {
					t.Errorf("%s gets %q, want %q", address, got, want)
				}
			}
		})
	}
}

func TestWhatOtherWritersPutInAField(t *testing.T) {
	for _, c := range []struct{ line, address, want string }{
		{"example.com\tFALSE\t/\tFALSE\t\ta\tb", "http://example.com/", "a=b"},
		{"example.com\tFALSE\t/\tFALSE\t-1\ta\tb", "http://example.com/", "a=b"},
		{"example.com\tFALSE\t/\tFALSE\t32503680000.25\ta\tb", "http://example.com/", "a=b"},
		{"example.com\tFALSE\t/\tFALSE\t9223372036854775807\ta\tb", "http://example.com/", "a=b"},
		{"example.com:8080\tFALSE\t/\tFALSE\t0\ta\tb", "http://example.com:8080/", "a=b"},
		{"Bücher.example\tTRUE\t/\tFALSE\t0\ta\tb", "http://www.xn--bcher-kva.example/", "a=b"},
		{"localhost\tTRUE\t/\tFALSE\t0\ta\tb", "http://localhost/", "a=b"},
		{"192.0.2.1\tTRUE\t/\tFALSE\t0\ta\tb", "http://192.0.2.1/", "a=b"},
		{"2001:db8::1\tFALSE\t/\tFALSE\t0\ta\tb", "http://[2001:db8::1]:8080/", "a=b"},
		{"[2001:db8::1]\tFALSE\t/\tFALSE\t0\ta\tb", "http://[2001:db8::1]/", "a=b"},
		{".example.com\tFALSE\t/\tFALSE\t0\ta\tb", "http://www.example.com/", ""},
		{".com\tTRUE\t/\tFALSE\t0\ta\tb", "http://example.com/", ""},
	} {
		jar, _, err := load(t, c.line)
		if got := sent(t, jar, c.address); err != nil || got != c.want {
			t.Errorf("%q: %s gets %q, error %v", c.line, c.address, got, err)
		}
	}
}

func TestAnErrorNamesTheLineAndTheCauseButNoValue(t *testing.T) {
	for line, cause := range map[string]string{
		"Cookie: id=SECRET":                                "7 tab-separated fields",
		"https://SECRET/\tTRUE\t/\tTRUE\t0\ta\tSECRET":     "domain",
		"example.com\tSECRET\t/\tTRUE\t0\ta\tSECRET":       "subdomains",
		"example.com\tTRUE\tSECRET\tTRUE\t0\ta\tSECRET":    "path",
		"example.com\tTRUE\t/\tSECRET\t0\ta\tSECRET":       "secure",
		"example.com\tTRUE\t/\tTRUE\tSECRET\ta\tSECRET":    "expiry",
		`[{"name": "id", "value": "SECRET"}]`:              "JSON",
		"[\n  {\n":                                         "JSON",
		`{"cookies": [{"name": "id", "value": "SECRET"}]}`: "JSON",
		strings.Repeat("SECRET", 1<<18):                    "too long",
	} {
		jar, _, err := load(t, sample+line)
		if err == nil || !strings.HasPrefix(err.Error(), "line 8: ") || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%.60q: error %v, want line 8 and %q", line, err, cause)
		}
		if errors.Is(err, cookiefile.ErrJSON) != (cause == "JSON") || sent(t, jar, "https://example.com/") != "" {
			t.Errorf("%.60q: wrong kind of error, or the jar changed", line)
		}
	}
}

func TestACookieThatCannotBeSentIsSkippedNotAltered(t *testing.T) {
	for _, pair := range []string{"a\tSECRET;b=c", "a\tSECRET\x01", "a=b\tSECRET"} {
		jar, summary, err := load(t, sample+"other.example\tFALSE\t/\tFALSE\t0\t"+pair)
		if err != nil || summary.Loaded != 4 || len(summary.Skipped) != 1 || sent(t, jar, "http://other.example/") != "" {
			t.Fatalf("%q: %+v, error %v", pair, summary, err)
		}
		if text := summary.Skipped[0].Error(); !strings.HasPrefix(text, "line 8: ") || strings.Contains(text, "SECRET") {
			t.Errorf("%q: %s", pair, text)
		}
	}
}

func TestAFileWithoutCookiesIsAnError(t *testing.T) {
	for _, file := range []string{"", "# Netscape HTTP Cookie File\n\n"} {
		if _, _, err := load(t, file); !errors.Is(err, cookiefile.ErrNoCookies) {
			t.Errorf("%q: error %v", file, err)
		}
	}
}

func TestAFailedReadIsReported(t *testing.T) {
	if _, err := cookiefile.Load(nil, iotest.ErrReader(io.ErrClosedPipe)); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("error %v", err)
	}
}
