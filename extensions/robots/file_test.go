package robots_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/collycrawl/collycrawl/extensions/robots"
)

const everyone = "User-agent: *\n"

func judge(file, path string) robots.Verdict { return robots.Parse([]byte(file)).Test(path, "MyBot") }

func TestDecisions(t *testing.T) {
	for _, c := range []struct{ name, file, allowed, refused string }{
		{"wildcards are anchored", everyone + "Disallow: /a*c", "/x/abc", "/abc"},
		{"length is the pattern's", everyone + "Allow: /a.b.c\nDisallow: /a.b*", "/a.b.c", "/a.bx"},
		{"length ignores spelling", everyone + "Allow: /%61\nDisallow: /ab", "/a", "/ab"},
		{"Allow wins a tie", everyone + "Disallow: /a*\nAllow: /ab", "/ab", "/ac"},
		{"end anchor", everyone + "Disallow: /a$", "/a?b", "/a /a#part"},
		{"escapes", everyone + "Disallow: /é\nDisallow: /a/b\nDisallow: /%2A", "/a%2Fb /x", "/%c3%a9 /%61/b /*"},
		{"query order", everyone + "Disallow: /?b=1&a", "/?a&b=1", "/?b=1&a ?b=1&a"},
		{"robots.txt itself", everyone + "Disallow: /", "/robots.txt", "/robots.txt2 /a/robots.txt"},
		{"groups merge", "User-agent: mybot\nDisallow: /a\n" + everyone + "Disallow: /\nUser-agent: MYBOT/2\nDisallow: /b", "/c", "/a /b"},
		{"an empty group is a group", everyone + "Disallow: /\nUser-agent: MyBot", "/a", ""},
		{"an empty rule ends the list", "User-agent: MyBot\nDisallow:\nUser-agent: b\nDisallow: /", "/a", ""},
		{"other lines end nothing", "User-agent: MyBot\nSitemap: /s\nContent-Usage: ai=n\nHost: x\n\nUser-agent: b\nDisallow: /", "", "/a"},
		{"names match whole", "User-agent: bot\nUser-agent: My\nUser-agent: MyBot2\nUser-agent: MyBot-News\nUser-agent: *bot\nDisallow: /", "/a", ""},
		{"a nameless group", everyone + "Disallow: /a\nUser-agent:\nDisallow: /b", "/b", "/a"},
		{"lines before any group", "Crawl-delay: 1\nDisallow: /a\n\n" + everyone + "Disallow: /x", "/a", "/x"},
		{"a bad line costs only itself", everyone + "\x01\xFF: :\nCrawl-delay: ten\nDisallow: /(\nDisallow: /x", "/a", "/x /("},
		{"comments", everyone + "# Disallow: /a <p>Disallow: /a\nDisallow: /b#c", "/a", "/b"},
		{"prose is no rule", everyone + "Disallow cookies\nAllow-origin: *\nUser agent strings vary\nDisallow: /x", "/cookies", "/x"},
		{"no first slash", everyone + "Disallow: admin\nAllow: admin/a", "/a", "/admin/a"},
		{"an HTML page", "<!DOCTYPE html>\n<html><body><h1>Not found</h1><p>Allow us to help</p></body></html>", "/ /a", ""},
		{"HTML on one line", `<p style="color:#000"># hi</p><p>User-agent: *<BR/>Disallow:&nbsp;<b>/?a&amp;copy</b></p>`, "/a", "/?a&copy"},
		{"a rule about a tag", everyone + "Disallow: /*<script>", "/a", "/a<script>"},
		{"two files joined", "User-agent: b\nDisallow: /\n\uFEFF" + everyone + "Disallow: /x", "/a", "/x"},
		{"Latin-1 URLs", everyone + "Disallow: /caf\xE9", "/cafe", "/caf%E9 /café"},
		{"a long path", everyone + "Disallow: /*a*b$", "/" + strings.Repeat("a", 20_000), "/" + strings.Repeat("a", 20_000) + "b"},
	} {
		for want, paths := range map[robots.Decision]string{robots.Allowed: c.allowed, robots.Refused: c.refused} {
			for path := range strings.FieldsSeq(paths) {
				if v := judge(c.file, path); v.Decision != want {
					t.Errorf("%s: %.40s is %v by %q, want %v", c.name, path, v.Decision, v.Rule, want)
				}
			}
		}
	}
}

const tidy = `User-agent: Other
Disallow:

User-agent: MyBot
Crawl-delay: 2.5
Content-Signal: search=yes, ai-train=no
Content-Usage: /open/ train-ai=y
Disallow: /café
Allow: /café/*.html$
Sitemap: https://example.com/s.xml
`

func TestVerdictNamesTheDecidingLine(t *testing.T) {
	want := robots.Verdict{
		Decision: robots.Refused, Rule: "Disallow: /café", Line: 8, Group: "MyBot", GroupLine: 4,
		CrawlDelay: 2500 * time.Millisecond, Sitemaps: []string{"https://example.com/s.xml"},
		ContentSignals: []string{"search=yes, ai-train=no"}, ContentUsage: []string{"/open/ train-ai=y"},
	}
	if got := judge(tidy, "/caf%C3%A9/a"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	replaced := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(tidy) }
	encoded := func(e encoding.Encoding) string {
		s, err := e.NewEncoder().String(tidy)
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	for name, file := range map[string]string{
		"BOM":             "\uFEFF" + tidy,
		"two BOMs":        "\uFEFF\uFEFF" + tidy,
		"BOM as text":     "ï»¿" + tidy,
		"UTF-16":          encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16, no BOM":  encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
		"Latin-1":         encoded(charmap.ISO8859_1),
		"CR":              replaced("\n", "\r"),
		"CRLF":            replaced("\n", "\r\n"),
		"letter case":     replaced("User-agent", "USER-AGENT", "Disallow", "disallow", "Content", "cONTENT"),
		"spaces":          replaced(": ", " \t:  ", "\n", " \n\t"),
		"no spaces":       replaced(": ", ":"),
		"no-break spaces": replaced(": ", "\u00A0:\u00A0", "\n", "\u00A0\n\u200B"),
		"no colons":       replaced(": ", " ", ":\n", "\n"),
		"wide colons":     replaced(": ", "："),
		"misspellings":    replaced("User-agent", "User agent", "Disallow", "Dissallow", "Crawl-", "Crawl_", "Sitemap", "Site-map"),
		"quotes":          replaced(": MyBot", `: "MyBot"`, ": /café\n", ": '/café'\n", "2.5", "“2.5”"),
		"wide letters":    replaced("MyBot", "ＭｙＢｏｔ", "2.5", "２.５"),
		"accents apart":   replaced("é", "e\u0301"),
		"long dashes":     replaced("User-", "User–"),
		"comments":        replaced("\n", " # why\n"),
		"br":              replaced("\n", "<br />\n"),
		"pre":             "<html><body><pre>" + strings.TrimSpace(tidy) + "</pre></body></html>",
		"end-of-file":     strings.TrimSpace(tidy) + "\x1A",
	} {
		for _, path := range []string{"/", "/café/a", "/café/a.html"} {
			for _, agent := range []string{"MyBot", "Other", "Third"} {
				got, want := robots.Parse([]byte(file)).Test(path, agent), robots.Parse([]byte(tidy)).Test(path, agent)
				if !reflect.DeepEqual(got, want) {
					t.Errorf("%s, %s, %s:\n got %+v\nwant %+v", name, path, agent, got, want)
				}
			}
		}
	}
}

func TestFirstAgentWithAGroupIsUsed(t *testing.T) {
	f := robots.Parse([]byte("User-agent: a\nAllow: /\nUser-agent: MJ12bot\nAllow: /\n" + everyone))
	for agents, want := range map[string]string{"x mj12BOT/1.4 a": "MJ12bot", "a mj12bot": "a", "x mj": "*", "": "*"} {
		if got := f.Test("/", strings.Fields(agents)...).Group; got != want {
			t.Errorf("agents %q use group %q, want %q", agents, got, want)
		}
	}
}

func TestJoinedGroupIsExplained(t *testing.T) {
	v := judge(everyone+"Crawl-delay: 10\n\nUser-agent: badbot\nDisallow: /", "/a")
	if v.Decision != robots.Refused || v.Line != 5 || v.GroupLine != 1 || !strings.Contains(v.Note, `"User-agent: badbot" (line 4)`) {
		t.Errorf("got %+v", v)
	}
	if v := judge(everyone+"User-agent: badbot\nDisallow: /", "/a"); v.Note != "" {
		t.Errorf("a plain list of agents got the note %q", v.Note)
	}
}

func TestCrawlDelayAndRequestRate(t *testing.T) {
	for lines, want := range map[string]time.Duration{
		"Crawl-delay: 2,5":                  2500 * time.Millisecond,
		"Crawl-delay: .01":                  10 * time.Millisecond,
		"Crawl-delay: 10s":                  10 * time.Second,
		"Crawl-delay: 10 Seconds":           10 * time.Second,
		"Crawl-delay: 500ms":                500 * time.Millisecond,
		"Crawl-delay: ten":                  0,
		"Crawl-delay: NaN":                  0,
		"Crawl-delay: -1":                   0,
		"Crawl-delay: 1e99":                 math.MaxInt64,
		"Crawl-delay: 1e999":                math.MaxInt64,
		"Crawl-delay: 7\nCrawl-delay: 3":    7 * time.Second,
		"Request-rate: 1/5":                 5 * time.Second,
		"Request-rate: 3/10m 0100-0500":     200 * time.Second,
		"Request-rate: 60 / h":              time.Minute,
		"Request-rate: 0/5":                 0,
		"Request-rate: 5/":                  0,
		"Request-rate: 1/1e999d":            math.MaxInt64,
		"Request-rate: 1/5\nCrawl-delay: 9": 9 * time.Second,
		"Request-rate: 1/9\nCrawl-delay: 5": 9 * time.Second,
	} {
		v := judge(everyone+lines+"\nDisallow: /x\nUser-agent: b\nCrawl-delay: 99", "/x")
		if v.CrawlDelay != want || v.Decision != robots.Refused {
			t.Errorf("%q: %v and %v, want %v and refused", lines, v.CrawlDelay, v.Decision, want)
		}
	}
}

func TestADelayBindsOnlyTheAgentsAboveIt(t *testing.T) {
	const other = "User-agent: otherbot\n"
	for file, want := range map[string]time.Duration{
		other + "Crawl-delay: 300\n\n" + everyone:                                0,
		other + "Request-rate: 1/300\n" + everyone:                               0,
		other + "Crawl-delay: 300\n" + everyone + "Crawl-delay: 2\n":             2 * time.Second,
		everyone + "Crawl-delay: 2\n\n" + other + "Crawl-delay: 300\n":           2 * time.Second,
		everyone + "Crawl-delay: 0\n" + other + "Allow: /a\nCrawl-delay: 300\n":  0,
		everyone + "\nSitemap: /s\n" + other + "Crawl-delay: 3\n":                3 * time.Second,
		everyone + other + "Allow: /a\nCrawl-delay: 3\n":                         3 * time.Second,
		everyone + "Crawl-delay: 4\n" + other + everyone + "Crawl-delay: 1\n":    4 * time.Second,
		everyone + "Allow: /a\nCrawl-delay: 4\n" + everyone + "Crawl-delay: 1\n": 4 * time.Second,
		"User-agent: MyBot\nCrawl-delay: 1\n" + everyone + "Crawl-delay: 300\n":  time.Second,
	} {
		if v := judge(file+"Disallow: /x", "/x"); v.CrawlDelay != want || v.Decision != robots.Refused {
			t.Errorf("%q: %v and %v, want %v and refused", file, v.CrawlDelay, v.Decision, want)
		}
	}
}

func TestSignalsBelongToTheMergedGroup(t *testing.T) {
	file := "Content-Signal: stray\n" + everyone + "Content-Signal: a\nAllow: /\nUser-agent: b\nContent-Signal: b\nAllow: /\n" +
		everyone + everyone + "content-signal: c"
	if got := judge(file, "/").ContentSignals; !slices.Equal(got, []string{"a", "c"}) {
		t.Errorf("got %q", got)
	}
}

func TestASignalBindsTheAgentsBelowItInItsGroup(t *testing.T) {
	file := "User-agent: b\nContent-Signal: a\nUser-agent: MyBot\nAllow: /"
	if got := judge(file, "/").ContentSignals; !slices.Equal(got, []string{"a"}) {
		t.Errorf("got %q", got)
	}
}

func TestSizeLimitDropsTheCutLine(t *testing.T) {
	const head, cut = everyone + "Disallow: /\n#", "\nAllow: /p"
	file := head + strings.Repeat("x", robots.MaxSize-len(head)-len(cut)) + cut
	if v := judge(file, "/private"); v.Decision != robots.Allowed || v.Truncated {
		t.Errorf("at the limit: %+v", v)
	}
	if v := judge(file+"ublic\n", "/private"); v.Decision != robots.Refused || !v.Truncated || !strings.Contains(v.Note, "512 KiB") {
		t.Errorf("past the limit: %+v", v)
	}
}

func TestListsAreBounded(t *testing.T) {
	file := everyone + "Sitemap: /0\n" + repeated(11_000, "Sitemap: /%[1]d\nContent-Usage: %[1]d\n")
	if v := judge(file, "/"); len(v.Sitemaps) != 10_000 || v.Sitemaps[1] != "/1" || len(v.ContentUsage) != 1_000 {
		t.Errorf("%d sitemaps and %d signals", len(v.Sitemaps), len(v.ContentUsage))
	}
}

func TestRuleIsSafeToPrint(t *testing.T) {
	path := "/\x1B[2J" + strings.Repeat("a", 1000)
	if rule := judge(everyone+"Disallow: "+path, path).Rule; !strings.HasPrefix(rule, "Disallow: /\uFFFD[2J") || len(rule) > 300 {
		t.Errorf("got %q", rule)
	}
}

func TestProductToken(t *testing.T) {
	const chrome = "Mozilla/5.0 (Linux; Android 10; Nexus 5X Build/MMB29P) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0 Mobile Safari/537.36"
	for userAgent, want := range map[string]string{
		"":          "",
		" MJ12bot ": "MJ12bot",
		"colly - https://github.com/gocolly/colly":                                "colly",
		"collycrawl/1.0 (+https://example.com/bot)":                               "collycrawl",
		"Mozilla/5.0 (compatible; MyBot/1.0)":                                     "MyBot",
		"Mozilla/5.0 (Compatible;my_bot; +https://example.com)":                   "my_bot",
		"Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; Fetch/1)": "Fetch",
		"Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 6.1; Trident/4.0)":         "Mozilla",
		"Mozilla/5.0 (X11; Linux x86_64; rv:120.0) Gecko/20100101 Firefox/120.0":  "Mozilla",
		chrome:                                  "Mozilla",
		chrome + " Edg/120.0":                   "Mozilla",
		chrome + " +https://example.com/robot":  "Mozilla",
		chrome + " Reader/2 (me@example.com)":   "Reader",
		chrome + " (compatible; Reader/2)":      "Reader",
		chrome + " (MyBot/0.1; +http://a.test)": "MyBot",
	} {
		if got := robots.ProductToken(userAgent); got != want {
			t.Errorf("ProductToken(%q) = %q, want %q", userAgent, got, want)
		}
	}
}

// repeated writes format once for each number below count.
func repeated(count int, format string) string {
	var out strings.Builder
	for i := range count {
		fmt.Fprintf(&out, format, i)
	}
	return out.String()
}
