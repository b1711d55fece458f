package urllist

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"example.com":                      "https://example.com/",
		"localhost":                        "https://localhost/",
		"localhost:8080/x":                 "https://localhost:8080/x",
		"wiki:8080":                        "https://wiki:8080/",
		"http://wiki":                      "http://wiki/",
		"127.0.0.1:81":                     "https://127.0.0.1:81/",
		"[::1]:81/a":                       "https://[::1]:81/a",
		"//a.test/x":                       "https://a.test/x",
		"a.test/?next=http://b.test/@c":    "https://a.test/?next=http://b.test/@c",
		"HTTP://u:p%40@A.test:80/a/../é#x": "http://u:p%40@a.test/%C3%A9",
		"bücher.test":                      "https://xn--bcher-kva.test/",
		"\u00a0“ <a.te\u200bst/x> ”\u200e": "https://a.test/x",
		"a.test/@1.5,2.5;":                 "https://a.test/@1.5,2.5;",
	} {
		if got, err := Parse(text); err != nil || got.String() != want {
			t.Errorf("%q = %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestParseNamesTheTextAndTheCause(t *testing.T) {
	for text, want := range map[string]error{
		"": errEmpty, "not a url": errWords, `"a.test`: errQuote, "a.test,title": errColumns,
		"ftp://a.test": urls.ErrNotWeb, "mailto:a@a.test": urls.ErrNotWeb, "htp:/x": urls.ErrNotWeb,
		"tel:1234": urls.ErrNotWeb, `C:\list.txt`: urls.ErrNotWeb,
		"http://": errNoHost, "http:///x": errNoHost, "/path": errNoHost, "http:/a.test": errSlashes,
		"a.test:99999": errPort, "a.test:http": errPort, "http://a.test:0": errPort,
		"url": errBareWord, "n/a": errBareWord, "1.5": errBareWord, "https//a.test": errBareWord,
		"me@a.test": errBareUser, "*.a.test": errBadHost, "a..test": errBadHost,
	} {
		if _, err := Parse(text); !errors.Is(err, want) || !strings.Contains(err.Error(), text) {
			t.Errorf("%q: error = %v, want %v", text, err, want)
		}
	}
}

func TestErrorsHoldNoPasswordOrControlCharacter(t *testing.T) {
	for _, text := range []string{
		"ftp://me:secret@a.test", "me:secret@a.test", "http:/me:secret@a.test", "https://me:secret@a.test:x",
		"https://me:secret/secret@a.test", "https://me:secret #secret@a.test", "https://me:a@secret@a.test x",
		"ftp://secret@a.test", "see https://me:secret@a.test", "https//me:secret@a.test", "a.test/\x1b[2J",
		"https://me:" + strings.Repeat("secret", 2000) + "@a.test",
	} {
		_, err := Parse(text)
		if err == nil {
			t.Fatalf("%.50q was accepted", text)
		}
		_ = Read(strings.NewReader(text), nil, func(_ int, lineErr error) { err = errors.Join(err, lineErr) })
		if message := err.Error(); strings.Count(message, "a.test") != 2 || strings.Contains(message, "secret") || strings.Contains(message, "\x1b") {
			t.Errorf("%.50q: error = %q", text, message)
		}
	}
}

// readAll gives each URL's path, and "!N" for a bad line N.
func readAll(r io.Reader) (string, error) {
	var got []string
	err := Read(r,
		func(u *url.URL) { got = append(got, u.Path) },
		func(line int, _ error) { got = append(got, fmt.Sprint("!", line)) })
	return strings.Join(got, " "), err
}

func TestRead(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a.test/é\r\nx\r\na.test/2")
	for _, tc := range []struct{ name, list, want string }{
		{"nothing", "", ""},
		{"line ends", "\ufeffa.test/1\r\n\r\na.test/2\ra.test/3\nx", "/1 /2 /3 !5"},
		{"UTF-16", utf16, "/é !2 /2"},
		{"Latin-1", "a.test/\xe9", "/é"},
		{"accents apart", "a.test/e\u0301\na.test/e%CC%81", "/é /e\u0301"},
		{"comments", "# top\n  #x\na.test/1 # one\na.test/2#part\n\"a.test/3\"\t#x\n\"# quoted, too\"", "/1 /2 /3"},
		{"quotes", "'a.test/1'\n„a.test/2“\n<a.test/3>,\n\"a.test/4,\"\na.test/it's", "/1 /2 /3 /4, /it's"},
		{"empty cells", "a.test/1,,\n;;\n,a.test/2;\n\"\"\na.test/3\t\t", "/1 /2 /3"},
		{"header", "url\na.test/1,2", "!1 /1,2"},
		{"header of columns", "url,title\na.test/1,One\na.test/2,\n\"a.test/3,4\"", "/1 /2 /3,4"},
		{"columns", "a.test/1\tOne\na.test/1 a.test/2\na.test/1;http://a.test/2\n\"a.test/1\",\"One\"\n1,a.test/1\na.test/1,\"One\"\n'a.test/1','One'", "!1 !2 !3 !4 !5 !6 !7"},
		{"cells or commas", "a.test/0\na.test/1,Home\na.test/2;2026-01-02;x\na.test/Paris,_Texas\na.test/4?fields=id,name", "/0 !2 !3 /Paris,_Texas /4"},
		{"columns from the first row on", "a.test/1,Home\na.test/2,checked", "!1 !2"},
		{"long last line", "a.test/1\n" + strings.Repeat("x", 3*maxLine), "/1 !2"},
	} {
		if got, err := readAll(strings.NewReader(tc.list)); err != nil || got != tc.want {
			t.Errorf("%s: got %q, %v; want %q", tc.name, got, err, tc.want)
		}
	}
}

func TestALongLineCostsOnlyItself(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		for _, size := range []int{maxLine - 2, maxLine - 1, maxLine, maxLine + 1, 2*maxLine - 2, 2*maxLine - 1, 5 * maxLine} {
			list := strings.Join([]string{"a.test/1", strings.Repeat("x", size), "a.test/3", "bad"}, end)
			if got, err := readAll(strings.NewReader(list)); err != nil || got != "/1 !2 /3 !4" {
				t.Errorf("%d bytes and %q: got %q, %v", size, end, got, err)
			}
		}
	}
}

func TestAFailedReadYieldsNoCutURL(t *testing.T) {
	got, err := readAll(io.MultiReader(strings.NewReader("a.test/1\na.test/cu"), iotest.ErrReader(io.ErrClosedPipe)))
	if got != "/1" || !errors.Is(err, io.ErrClosedPipe) || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAWorkbookIsRefusedAtOnce(t *testing.T) {
	if got, err := readAll(strings.NewReader("PK\x03\x04\x14\nxl/sheet")); got != "" || !errors.Is(err, errArchive) {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("url,title\r\n“a.test/é”, # c\nhttp://u:p@[::1]:81/x?y#z\rlocalhost:80")
	f.Add("\xff\xfea\x00.\x00b\x00\n\x00")
	f.Fuzz(func(t *testing.T, list string) {
		var lines []int
		_ = Read(strings.NewReader(list), func(u *url.URL) {
			if !urls.IsWeb(u) || u.Hostname() == "" || u.Fragment != "" {
				t.Errorf("yielded %q", u)
			}
		}, func(line int, err error) {
			if lines = append(lines, line); strings.ContainsAny(err.Error(), "\x00\x1b\r\n") {
				t.Errorf("unsafe error %q", err)
			}
		})
		if !slices.IsSorted(lines) {
			t.Errorf("bad lines %v are out of order", lines)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for _, count := range []int{100_000, 1_000_000} {
		var list strings.Builder
		for i := range count {
			fmt.Fprintf(&list, "https://host%d.example.com/articles/%d.html?page=2\n", i%5000, i)
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				got := 0
				if err := Read(strings.NewReader(list.String()), func(*url.URL) { got++ }, nil); err != nil || got != count {
					b.Fatal(got, err)
				}
			}
		})
	}
}
