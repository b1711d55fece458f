package optout

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// ordinaryPage returns about size bytes of dense markup, with extra at the end of its head.
func ordinaryPage(size int, extra string) []byte {
	page := []byte(`<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><title>A page</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="X-UA-Compatible" content="IE=edge">
<meta name="description" content="Questions &amp; answers about robots, and what they may read on this site.">
<meta name="robots" content="index, follow, max-image-preview:large, max-snippet:-1, max-video-preview:-1">
<meta property="og:title" content="A page"><meta property="og:url" content="https://example.com/?a=1&amp;b=2">
<link rel="stylesheet" href="/main.css"><script src="/main.js"></script>` + extra + `</head><body><main>`)
	for i := 0; len(page) < size; i++ {
		page = fmt.Appendf(page, `<div class="item"><a href="/items/%d">Item %d</a><p>Some <em>more</em> words on metal.</p></div>`+"\n", i*7919, i)
	}
	return append(page, "</main></body></html>"...)
}

// repeatTo numbers and repeats format until it fills size bytes.
func repeatTo(size int, format string) string {
	var out strings.Builder
	for i := 0; out.Len() < size; i++ {
		out.WriteString(strings.ReplaceAll(format, "#", fmt.Sprint(i)))
	}
	return out.String()
}

func benchmarkSizes(b *testing.B, name string, usual int, run func(b *testing.B, size int)) {
	for _, size := range []int{usual, 10 * usual} {
		b.Run(fmt.Sprintf("%s/%dB", name, size), func(b *testing.B) {
			b.ReportAllocs()
			run(b, size)
		})
	}
}

// The cost of opt-outs is the difference from "unchecked", which only reads the body.
func BenchmarkResponse(b *testing.B) {
	for _, test := range []struct{ name, extra string }{
		{"unchecked", ""}, {"ordinary", ""}, {"nofollow", `<meta name="robots" content="nofollow">`},
	} {
		benchmarkSizes(b, test.name, 50_000, func(b *testing.B, size int) {
			page, source := ordinaryPage(size, test.extra), bytes.NewReader(nil)
			body, resp := io.NopCloser(source), &http.Response{Header: headerOf("Content-Type: text/html; charset=utf-8")}
			sink := make([]byte, len(page))
			for b.Loop() {
				source.Reset(page)
				if resp.Body = body; test.name != "unchecked" {
					if _, err := myBot.Response(Site{Path: "/"}, resp, 0); err != nil {
						b.Fatal(err)
					}
				}
				if _, err := io.ReadFull(resp.Body, sink); err != nil {
					b.Fatal(err)
				}
				_ = resp.Body.Close()
			}
		})
	}
}

func BenchmarkHostilePage(b *testing.B) {
	for name, build := range map[string]func(size int) string{
		"tag at the end": func(size int) string { return string(ordinaryPage(size, "")) },
		"open tags":      func(size int) string { return repeatTo(size, `<meta a="`) },
		"near misses":    func(size int) string { return repeatTo(size, "<m") },
		"many signals":   func(size int) string { return repeatTo(size, noAITag) },
		"huge tag first": func(size int) string { return "<p" + repeatTo(size/2, " a#") + ">" + repeatTo(size/2, "<p a>") },
	} {
		benchmarkSizes(b, name, 50_000, func(b *testing.B, size int) {
			page, header := []byte(build(size)+noAITag), htmlHeader()
			for b.Loop() {
				myBot.Page(Site{}, header, page)
			}
		})
	}
}

func BenchmarkSiteFiles(b *testing.B) {
	benchmarkSizes(b, "robots.txt lines", 50, func(b *testing.B, size int) {
		site := Site{
			Path:           "/docs/a.html",
			ContentSignals: strings.Split(repeatTo(size, "search=yes, ai-input=yes, ai-train=no, use=reference\n"), "\n"),
			ContentUsage:   strings.Split(repeatTo(size, "/docs/ train-ai=n, search=y, ai-use=y, other=n;v=#\n"), "\n"),
		}
		for b.Loop() {
			trainer.BeforeRequest(site)
		}
	})
	benchmarkSizes(b, "tdmrep.json", 5000, func(b *testing.B, size int) {
		text := "[" + repeatTo(size, `{"location":"/*a*#$","tdm-reservation":1},`) + "{}]"
		for b.Loop() {
			trainer.Page(Site{Path: "/docs/a.html", TDMRep: mustParseTDMRep(b, text)}, nil, nil)
		}
	})
}
