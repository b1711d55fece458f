package sitemap_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/collycrawl/collycrawl/extensions/sitemap"
)

// readAll joins the entries, with "+" before a sitemap and without "http://a.test".
func readAll(r io.Reader) (string, error) {
	var got []string
	err := sitemap.Read(r, func(e sitemap.Entry) bool {
		text := strings.TrimPrefix(e.URL, "http://a.test")
		if e.Sitemap {
			text = "+" + text
		}
		got = append(got, text)
		return true
	})
	return strings.Join(got, " "), err
}

func list(root, record string, locs []string) string {
	var out strings.Builder
	for _, loc := range locs {
		fmt.Fprintf(&out, "<%s><loc>%s</loc></%[1]s>\n", record, loc)
	}
	return "<" + root + ` xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">` + "\n" + out.String() + "</" + root + ">"
}

func urlset(locs ...string) string { return list("urlset", "url", locs) }
func index(locs ...string) string  { return list("sitemapindex", "sitemap", locs) }

func numbered(format string, count int) []string {
	out := make([]string, count)
	for i := range out {
		out[i] = fmt.Sprintf(format, i)
	}
	return out
}

func zipped(text string) string {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

type sample struct{ name, file, want string }

func samples() []sample {
	declared := func(charset, loc string) string {
		return `<?xml version="1.0" encoding="` + charset + `"?>` + urlset(loc)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(declared("UTF-16", "/é"))
	return []sample{
		{"urlset", urlset("/1", "", "/2"), "/1 /2"},
		{"no entries", "<urlset/>", ""},
		{"index", index("/1"), "+/1"},
		{"prefix and case", `<s:URLSet xmlns:s="x"><s:url><s:LOC>/1</s:LOC></s:url></s:URLSet>`, "/1"},
		{"CDATA and indentation", urlset("\n  <![CDATA[/1?a&amp;b]]>\n", "\r\n\t/2\u00a0\n", "/<!-- c -->3"), "/1?a&amp;b /2 /3"},
		{"ampersands", urlset("/?a&copy=1&amp;b&#38;c&#x26;d&notes;e&", "/&eacute;&amp;lt;"), "/?a&copy=1&b&c&d&notes;e& /é&lt;"},
		{"media", `<urlset><url><image:image><image:loc>/i</image:loc></image:image><image:loc>/i</image:loc><video xmlns="v"><loc>/v</loc><url><loc>/v</loc></url></video>` +
			`<xhtml:link rel="alternate" href="/de"/><loc>/1</loc></url></urlset>`, "/1"},
		{"line break first", "\n<?xml version=\"1.1\"?>" + urlset("/1"), "/1"},
		{"junk around", "Notice: x\n<br />\n<b>Warning</b>: y\n" + urlset("/1") + "<html><p>cached", "/1"},
		{"two documents", urlset("/1") + urlset("/2"), "/1 /2"},
		{"bad characters", "<urlset><!-- a -- b --><url><title>\x01 1 < 2 \xff</title><loc>/1</loc></url></urlset>", "/1"},
		{"missing end tags", "<urlset><url><loc>/1</url></p>" + strings.Repeat("<url>", 300) + "<loc>/2</loc></urlset>", "/1 /2"},
		{"no loc", "<sitemapindex><sitemap>\n http://a.test/1\n<lastmod>2026</lastmod></sitemap><sitemap><![CDATA[/2]]></sitemap></sitemapindex>", "+/1 +/2"},
		{"no loc in url", "<urlset><url>http://a.test/1?a&amp;b</url><url><url>/2</url></url></urlset>", "/1?a&b /2"},
		{"inside loc", `<urlset><url><loc><url>/1</url></loc></url><url><loc> <loc>/2</loc> </loc></url><url><loc><a href="/3">/3</a></loc></url></urlset>`, "/1 /2 /3"},
		{"inside an index's loc", "<sitemapindex><sitemap><loc><url>/1</url></loc></sitemap><loc>/2</loc></sitemapindex>", "+/1 +/2"},
		{"loc in no entry", "<urlset><loc>/1</loc><loc><url>/2</url></loc><urls><url><loc>/3</loc></url></urls></urlset>", "/1 /2 /3"},
		{"other names for loc", `<urlset><url><location>/1</location></url><url><link>/2</link></url><url loc="/3"/></urlset>`, "/1 /2 /3"},
		{"loc wins", "<urlset><url>/x<link>/x</link><loc>/1</loc>/x</url></urlset>", "/1"},
		{"unclosed loc", "<urlset><url><loc>/1<url><loc>/2<lastmod>2026</lastmod></urlset>", "/1 /2"},
		{"RSS link as in Atom", `<rss><channel><item><link href="/1"/></item><item><title>/x</title></item></channel></rss>`, "/1"},
		{"Atom link as in RSS", "<feed><entry><link>/1</link><author><uri>/x</uri></author></entry></feed>", "/1"},
		{"long tags", "<urlset><url" + strings.Join(numbered(" a%d=''", 2000), "") + "><loc>/1</loc></url></urlset>", "/1"},
		{"entities stay unexpanded", `<!DOCTYPE urlset [<!ENTITY e SYSTEM "secret">]>` + urlset("/&e;"), "/&e;"},
		{"RSS", `<rss><channel><link>/c</link><image><url>/i</url><link>/c</link></image><item><title>t</title><link>/1</link><guid>http://a.test/g</guid>` +
			`<atom:link href="/x"/><description>a<br><link>/x</link></description></item><item><guid>http://a.test/2</guid></item>` +
			`<item><guid isPermaLink="false">http://a.test/g</guid></item></channel></rss>`, "/1 /2"},
		{"RSS 1.0", `<rdf:RDF><channel><link>/c</link></channel><item><link>/1</link></item></rdf:RDF>`, "/1"},
		{"Atom", `<feed><link href="/f"/><entry><link rel="edit" href="/e"/><link rel="enclosure" href="/m"/><link href="/1?a&amp;b&copy=1"/>` +
			`<source><link href="/s"/></source></entry><entry><link rel="alternate" href="/2"></link><link type="image/png" href="/i"/></entry></feed>`, "/1?a&b&copy=1 /2"},
		{"xml:base", `<feed xml:base="http://a.test/x/"><entry xml:base="y/"><link href="1"/></entry></feed>`, "/x/y/1"},
		{"relative xml:base", `<feed xml:base="x/"><entry><link href="1"/></entry></feed>`, "x/1"},
		{"text", "\ufeff# <b>list</b>\r\n http://a.test/1?a&amp;<b> \r\r\"http://a.test/2\"\nhttp://a.test/3 # last", "/1?a&amp;<b> /2 /3"},
		{"gzip", zipped(urlset("/1")), "/1"},
		{"gzip twice", zipped(zipped("http://a.test/1")), "/1"},
		{"junk after gzip", zipped(urlset("/1")) + "<!-- served from the cache -->", "/1"},
		{"line break after gzip", zipped("http://a.test/1") + "\n", "/1"},
		{"gzip in parts", zipped("http://a.test/1\n") + zipped("http://a.test/2"), "/1 /2"},
		{"UTF-16", utf16, "/é"},
		{"Latin-1", declared("ISO-8859-1", "/\xe9"), "/é"},
		{"Shift JIS", declared("Shift_JIS", "/\x95\x5c"), "/表"},
		{"false label", declared("utf-16", "/é"), "/é"},
	}
}

func TestRead(t *testing.T) {
	for _, tc := range samples() {
		for _, r := range []io.Reader{strings.NewReader(tc.file), iotest.OneByteReader(strings.NewReader(tc.file))} {
			if got, err := readAll(r); err != nil || got != tc.want {
				t.Errorf("%s: got %q, %v; want %q", tc.name, got, err, tc.want)
			}
		}
	}
}

func TestABrokenFileKeepsItsEntries(t *testing.T) {
	const start = "<urlset>\n<url><loc>/1</loc></url>\n"
	badSum := []byte(zipped(urlset("/1")))
	badSum[len(badSum)-6]++
	for _, tc := range []struct{ file, want, cause string }{
		{start + "<url><loc>/cu", "/1", "line 3: the file ends inside <loc>"},
		{start + strings.Repeat("<a>", 300), "/1", "line 3: elements are nested more than 100 deep"},
		{start + "<url><loc>" + strings.Repeat("x", 3<<20), "/1", "line 3: a tag, text or comment is longer than 2 MiB"},
		{start + `<url xml:base="` + strings.Repeat("x", 3000) + `">`, "/1", "xml:base is longer"},
		{start + "<url><image:loc>/i</image:loc></url><url>/2 daily</url></urlset>", "/1", "entries passed over: 2 (first: line 3: no URL in a <loc>)"},
		{start + "<page>http://a.test/2</page></urlset>", "/1", "entries passed over: 1 (first: line 3: a URL outside any entry)"},
		{start + "<url>http://a.test/cu", "/1", "line 3: the file ends inside <url>"},
		{string(badSum), "/1", "gzip: invalid checksum"},
		{"\x1f\x8b", "", "gzip header"},
		{zipped(zipped(zipped(zipped("x")))), "", "compressed more than 3 times"},
		{"URLs\nhttp://a.test/1\nhttp://a.test/2\t2026", "/1", "lines passed over: 2 (first: line 1"},
		{"http://a.test/1\n" + strings.Repeat("x", 70_000), "/1", "line 2: the line is longer than 64 KiB"},
		{"<!DOCTYPE html><p>See\nhttp://a.test/1\n" + urlset("/1"), "", "not a sitemap: an HTML page"},
		{"<HTML><rdf:RDF>", "", "not a sitemap: an HTML page"},
		{"<?xml version='1.0'?><Error><Code>Denied</Code></Error>", "", "not a sitemap"},
		{`{"error": 404}`, "", "not a sitemap"},
		{"", "", "not a sitemap"},
	} {
		if got, err := readAll(strings.NewReader(tc.file)); got != tc.want || err == nil || !strings.Contains(err.Error(), tc.cause) {
			t.Errorf("%.60q: got %q, %v; want %q, %s", tc.file, got, err, tc.want, tc.cause)
		}
	}
}

func TestALostConnectionYieldsNoCutURL(t *testing.T) {
	for _, file := range []string{urlset("/11", "/22"), "http://a.test/11\nhttp://a.test/22\n", zipped(urlset("/11", "/22"))} {
		for size := range len(file) {
			got, err := readAll(io.MultiReader(strings.NewReader(file[:size]), iotest.ErrReader(io.ErrClosedPipe)))
			if !errors.Is(err, io.ErrClosedPipe) || got != "" && got != "/11" && got != "/11 /22" {
				t.Errorf("%q: got %q, %v", file[:size], got, err)
			}
		}
	}
}

// endless repeats a text for ever.
type endless struct {
	text string
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.read%len(e.text):])
	e.read += n
	return n, nil
}

func TestEndlessFilesStopAtALimit(t *testing.T) {
	padding := strings.Repeat(" ", 60_000) + "\n"
	for name, tc := range map[string]struct {
		r     io.Reader
		cause string
	}{
		"as sent":  {&endless{text: "http://a.test/" + padding}, "larger than 50 MiB"},
		"inflated": {&endless{text: zipped("http://a.test/" + padding)}, "larger than 50 MiB"},
		"entries":  {&endless{text: "http://a.test/\n"}, "more than 500000 entries"},
	} {
		if got, err := readAll(tc.r); got == "" || err == nil || !strings.Contains(err.Error(), tc.cause) {
			t.Errorf("%s: %d bytes of entries, %v", name, len(got), err)
		}
	}
}

func TestReadStreamsAndStopsWhenAsked(t *testing.T) {
	for _, text := range []string{urlset("/1"), "http://a.test/1\n"} {
		source, calls := &endless{text: text}, 0
		err := sitemap.Read(source, func(sitemap.Entry) bool { calls++; return false })
		if err != nil || calls != 1 || source.read > 64<<10 {
			t.Errorf("%q: %d calls after %d bytes, %v", text, calls, source.read, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, s := range samples() {
		if len(s.file) < 1000 {
			f.Add(s.file)
		}
	}
	f.Fuzz(func(t *testing.T, file string) {
		got, err := readAll(strings.NewReader(file))
		if err != nil && strings.ContainsAny(err.Error(), "\x00\x1b\r\n") {
			t.Errorf("unsafe error %q", err)
		}
		if slowly, _ := readAll(iotest.OneByteReader(strings.NewReader(file))); slowly != got {
			t.Errorf("read at once: %q; byte by byte: %q", got, slowly)
		}
	})
}
