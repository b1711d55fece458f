package optout

import (
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

const largeTag = 1024

var longAttribute = ` data-x="` + strings.Repeat("x", largeTag) + `"`

var pagesWithNoAI = []string{
	noAITag,
	`<META CONTENT='NOAI' NAME=Robots>`,
	`<meta name=robots content=noai />`,
	`<meta name=robots content=noai/>`,
	`<meta/name="robots"/content="noai"/>`,
	"<meta\r\n\tname\f=\n' robots '\ncontent = \"index,\r\nnoai\"\n>",
	`<meta name="mybot" content="noai">`,
	`<meta http-equiv="X-Robots-Tag" content="mybot: noai">`,
	`<meta name="x" http-equiv=robots content=noai>`,
	`<meta name="r&#111;bots" content="noai">`,
	`<meta name="robots" content="&#x6E;oai">`,
	`<meta name="robots" content="index&comma;&nbsp;noai">`,
	`<meta title="a > b" name="robots" content="noai">`,
	`<meta title="<meta name=a>" name="robots" content="noai">`,
	`<meta name=robots name=other content=noai content=all>`,
	`<meta name=robots content=all>` + noAITag + noAITag + `<meta name=robots content=all>`,
	`<body><p>` + strings.Repeat("text ", 5000) + `</p>` + noAITag,
	`</body></html>` + noAITag,
	`<!-- <meta name=" -->` + noAITag + `"`,
	`<script>"<meta "</script>` + noAITag,
	`<script src="a.js"/>` + noAITag,
	`<title/>` + noAITag,
	`<noscript>` + noAITag + `</noscript>`,
	`<p` + longAttribute + `>` + noAITag,
	`<script` + longAttribute + `/>` + noAITag,
	`<noscript` + longAttribute + `>` + noAITag,
	`<META name=robots` + longAttribute + ` content=no&#97;i>`,
	`<script><a title="` + longAttribute + `</script>` + noAITag,
	"\x00" + noAITag,
	"\x1b" + noAITag,
}

var pagesWithout = []string{
	``,
	`<p>noai: name="robots" content="noai"</p>`,
	`&lt;meta name="robots" content="noai"&gt;`,
	`<!-- ` + noAITag + ` -->`,
	`<script>document.write('` + noAITag + `')</script>`,
	`<script><!--<script></script>` + noAITag + `--></script>`,
	`<script src=a/>` + noAITag + `</script>`,
	`<SCRIPT` + longAttribute + `>` + noAITag + `</script>`,
	`<textarea><meta name=robots content=noai` + longAttribute + `></textarea>`,
	`<a` + longAttribute + ` title='>` + noAITag,
	`<textarea>` + noAITag + `</textarea>`,
	`<title>` + noAITag + `</title>`,
	`<style>/* ` + noAITag + ` */</style>`,
	`<noscript><!-- ` + noAITag + ` --></noscript>`,
	`<a title='` + noAITag + `'>`,
	`<metal name="robots" content="noai">`,
	`<meta name="description" content="noai">`,
	`<meta name="otherbot" content="noai">`,
	`<meta name="robots" content="otherbot: noai">`,
	`<meta name="robots" data-content="noai">`,
	`<meta name="robots" content content="noai">`,
	`<meta content="noai">`,
	`<meta name="robots" content="noai`,
}

func TestMetaTags(t *testing.T) {
	for _, page := range pagesWithNoAI {
		expect(t, page, myBot.Page(Site{}, htmlHeader(), []byte(page)), "noai@meta!")
	}
	for _, page := range pagesWithout {
		expect(t, page, myBot.Page(Site{}, htmlHeader(), []byte(page)), "")
	}
}

func TestMetaIsFoundAtEveryOffset(t *testing.T) {
	for offset := range 48 {
		for _, filler := range []string{" ", "<m>"} {
			page := strings.Repeat(filler, offset) + noAITag
			expect(t, page, myBot.Page(Site{}, htmlHeader(), []byte(page)), "noai@meta!")
		}
	}
}

func TestATagFullOfAttributesTakesNoMemoryForThem(t *testing.T) {
	page, header := []byte("<p"+repeatTo(100_000, " a#")+">"+noAITag), htmlHeader()
	allocations := testing.AllocsPerRun(1, func() { expect(t, "a huge tag", myBot.Page(Site{}, header, page), "noai@meta!") })
	if allocations > 100 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestOnlyHTMLHasMetaTags(t *testing.T) {
	for contentType, want := range map[string]string{
		"TEXT/HTML; charset=nonsense": "noai@meta!",
		"application/xhtml+xml":       "noai@meta!",
		"":                            "noai@meta!",
		"text/plain":                  "",
		"text/plain; name=a.html":     "",
	} {
		expect(t, contentType, myBot.Page(Site{}, headerOf("Content-Type: "+contentType), []byte("<html>"+noAITag)), want)
	}
	expect(t, "text with no type", myBot.Page(Site{}, nil, []byte("Write "+noAITag)), "")
	cdata := `<![CDATA[ a > b ` + noAITag + ` ]]>`
	expect(t, cdata, myBot.Page(Site{}, headerOf("Content-Type: application/xhtml+xml"), []byte(cdata)), "")
}

func TestAnyCharset(t *testing.T) {
	for _, test := range []struct {
		label string
		enc   encoding.Encoding
		text  string
	}{
		{"utf-8", unicode.UTF8BOM, "é"},
		{"utf-16", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "é"},
		{"utf-16", unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "é"},
		{"utf-16le", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "é"},
		{"utf-16be", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "é"},
		{"iso-8859-1", charmap.Windows1252, "é\u00a0"},
		{"shift_jis", japanese.ShiftJIS, "表示\u3000"},
		{"iso-2022-jp", japanese.ISO2022JP, "あ次"}, // holds the bytes of `"` and "<!"
		{"gb18030", simplifiedchinese.GB18030, "网页\u00a0"},
		{"utf-16", encoding.Nop, "a wrong label"},
	} {
		page, err := test.enc.NewEncoder().String(`<html><meta charset="` + test.label + `"><p>` + test.text +
			`<meta title="` + test.text + `" name="robots" content="` + test.text + ` noai">`)
		if err != nil {
			t.Fatal(err)
		}
		for _, contentType := range []string{"text/html", "text/html; charset=" + test.label} {
			expect(t, test.label+" as "+contentType, myBot.Page(Site{}, headerOf("Content-Type: "+contentType), []byte(page)), "noai@meta!")
		}
	}
}

func TestUTF16ThatOnlyTheHeaderReveals(t *testing.T) {
	page, err := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String("<p>" + strings.Repeat("網", 999) + noAITag)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "UTF-16", myBot.Page(Site{}, headerOf("Content-Type: text/html; charset=UTF-16BE"), []byte(page)), "noai@meta!")
}

// checkPrecheck fails unless the pre-check leaves the result of a full scan as it is.
func checkPrecheck(t *testing.T, page []byte) (found bool) {
	t.Helper()
	for _, isXML := range []bool{false, true} {
		want := tokenizeMeta(page, len(page), isXML, myBot.Agents)
		if got := tokenizeMeta(page, lastCandidate(page), isXML, myBot.Agents); got != want {
			t.Fatalf("%q: got %+v with the pre-check, %+v without", page, got, want)
		}
		found = want != pageMeta{}
	}
	return found
}

func TestPrecheckAgreesWithAFullScan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	noise := func() string {
		if random.IntN(8) > 0 {
			return ""
		}
		return pick(`"`, `'`, "=", "/", ">", "<", " ", "\r", "\x00", "&", "\u00a0", "<meta ", "<m", "<!--", "-->", "<script>",
			"</script>", "<title/>", "<noscript>", "<![CDATA[", "]]>", " name", " content ", ` a="b>c"`)
	}
	attribute := func(key, value string) string {
		quote := pick(`"`, `'`, "")
		return pick(" ", "\n", "/", " / ") + noise() + key + pick("=", " = ") + quote + noise() + value + quote + noise()
	}
	const pages = 5000
	withSignals := 0
	for range pages {
		var page string
		for range 1 + random.IntN(3) {
			name := attribute(pick("name", "NAME", "http-equiv"),
				pick("robots", "MyBot", "&#114;obots", "tdm-reservation", "tdm-policy", "viewport"))
			content := attribute(pick("content", "Content"), pick("noai", "none", "no&#97;i", "index,follow", "1", "0", "&#49;"))
			page += noise() + pick("<meta", "<META", "<mEtA") + pick(name+content, content+name) + pick(">", "/>", " >")
		}
		if checkPrecheck(t, []byte(page)) {
			withSignals++
		}
	}
	if withSignals < pages/4 || withSignals > pages*3/4 {
		t.Errorf("%d of %d pages had signals: too one-sided to show much", withSignals, pages)
	}
}

func TestPrecheckSparesTheTokenizer(t *testing.T) {
	if last := lastCandidate(ordinaryPage(50_000, "")); last != -1 {
		t.Errorf("an ordinary page has a candidate at %d", last)
	}
	page := ordinaryPage(50_000, noAITag)
	if got, want := lastCandidate(page), strings.Index(string(page), noAITag); got != want {
		t.Errorf("the last candidate is at %d, want %d", got, want)
	}
}

func FuzzMeta(f *testing.F) {
	for _, page := range append(pagesWithout, pagesWithNoAI...) {
		if len(page) < 2*largeTag {
			f.Add([]byte(page))
		}
	}
	f.Add([]byte(`<meta name=tdm-reservation content=1><meta name="tdm-policy" content="/p?a&amp;b">`))
	f.Fuzz(func(t *testing.T, page []byte) {
		checkPrecheck(t, page)
		if signals := myBot.Page(Site{}, htmlHeader(), page); len(signals) > 7 {
			t.Errorf("repeats in %s", brief(signals))
		}
	})
}
