package content_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/content"
)

var fullSize = flag.Bool("full-size", false, "make each costly page 10 MiB, which takes over a minute")

var repeat = strings.Repeat

func numbered(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestAPagePastALimitGivesItsError(t *testing.T) {
	const around = 3 // html, body and main
	for name, c := range map[string]struct {
		page string
		want error
	}{
		"at the depth limit":      {repeat("<div>", content.MaxDepth-around) + "a", nil},
		"one past it":             {repeat("<div>", content.MaxDepth-around+1) + "a", content.ErrTooDeep},
		"past the parser's limit": {repeat("<div>", 100_000), content.ErrTooDeep},
		"bytes":                   {repeat("a", content.MaxBytes), content.ErrTooComplex},
		"nodes":                   {repeat("<p>a", content.MaxNodes/2), content.ErrTooComplex},
		"attributes":              {"<p" + numbered(" a%d", 100_000) + ">", content.ErrTooComplex},
		"reopened tags":           {"<p>" + numbered("<b id=%d>", 200) + repeat("<p>a", 100_000), content.ErrTooComplex},
		"ragged table":            {"<table><tr>" + repeat("<td>a", 2000) + repeat("<tr>", 2000), content.ErrTooComplex},
		"indents":                 {repeat("<blockquote>", 200) + "<pre>" + repeat("a\n", 100_000), content.ErrTooComplex},
		"links to a long base":    {"<base href=/" + repeat("a", 8000) + "/>" + repeat("<a href=b>c</a>", 10_000), content.ErrTooComplex},
	} {
		_, err := newConverter(t, content.Markdown, "").Convert(t.Context(), []byte("<main>"+c.page), htmlType, pageURL)
		if !errors.Is(err, c.want) || err != nil && strings.Contains(err.Error(), "stopped after") {
			t.Errorf("%s: error %v, want %v", name, err, c.want)
		}
	}
}

func TestCostlyPagesEndWithinBounds(t *testing.T) {
	size := 8 << 10
	if *fullSize {
		size = 10 << 20
	}
	for name, c := range map[string]struct{ start, unit string }{
		"prose":          {"", "<p>" + repeat("Some words, and more. ", 10) + "<a href=a>link</a>"},
		"table":          {"<table>", "<tr>" + repeat("<td>some words in a cell", 8)},
		"span bomb":      {"<table>", "<tr>" + repeat("<td colspan=1000 rowspan=65534>a", 30)},
		"one wide cell":  {"<table><tr><td>" + repeat("a", size/2), "<tr><td>some words in a cell"},
		"nested tables":  {repeat("<table><tr><td>", 60), "some words "},
		"nested lists":   {repeat("<ol><li>", 120), "some words "},
		"nested quotes":  {repeat("<blockquote>", 250) + "<pre>", "some words "},
		"nested blocks":  {repeat("<div>a", 250), "<p>Some words, and more words."},
		"nested spans":   {repeat("<span>", 250), "<i>some words</i> and more words"},
		"line breaks":    {"", "some words and more words<br><br>"},
		"split text":     {"", "some words<!---->"},
		"stray end tags": {"", "a</x>"},
		"brackets":       {"", "["},
		"empty lists":    {"a", "<ul></ul><b><kbd></kbd></b><div></div>"},
		"binary":         {"", "\x00\xff\a<\x80&#0;"},
	} {
		for mode, landmark := range map[string]string{"landmark": "<main>", "readability": ""} {
			t.Run(name+"/"+mode, func(t *testing.T) {
				page := []byte(landmark + c.start + repeat(c.unit, (size-len(c.start))/len(c.unit)))
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				got, err := newConverter(t, content.Markdown, "").Convert(t.Context(), page, htmlType, pageURL)
				runtime.ReadMemStats(&after)
				switch allocated := after.TotalAlloc - before.TotalAlloc; {
				case *fullSize && errors.Is(err, content.ErrTooComplex):
					t.Log(err)
				case err != nil, !utf8.ValidString(got), len(got) > 4*size:
					t.Errorf("%d bytes, error %v", len(got), err)
				case !*fullSize && allocated > 128<<20:
					t.Errorf("allocated %d MiB", allocated>>20)
				}
			})
		}
	}
}

func TestATenMiBPageIsConvertedWhole(t *testing.T) {
	code := repeat("word ", 1000)
	blocks := 10 << 20 / len(code)
	got := mustConvert(t, content.Markdown, "", repeat("<pre>"+code+"</pre>", blocks))
	if kept := fencedBlocks(got)[code]; kept != blocks {
		t.Errorf("kept %d code blocks of %d", kept, blocks)
	}
}

// Left alone, each of these pages keeps a library busy for a long time.
func TestSlowWorkEndsWithTheContext(t *testing.T) {
	for name, page := range map[string]string{
		"parsing":  repeat("<span>", 250) + repeat("</x>", 500_000),
		"escaping": "<main>" + repeat("[", 1<<20),
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		_, err := newConverter(t, content.Markdown, "").Convert(ctx, []byte(page), htmlType, pageURL)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: error %v", name, err)
		}
	}
}

func FuzzConvert(f *testing.F) {
	f.Add(story)
	f.Add(`<main><table><caption>a<tr><th colspan=2>b<tr><td rowspan=3><ul><li><code>c|</code></table><blockquote><pre>d`)
	f.Add(`<base href=/a><ol start=-1><li><a href=#b><h1><img src=c></h1></a><svg><a>d</svg><math><td>e`)
	f.Fuzz(func(t *testing.T, page string) {
		for _, format := range []content.Format{content.Markdown, content.Text} {
			converter := newConverter(t, format, "")
			got, err := converter.Convert(t.Context(), []byte(page), "text/html", pageURL)
			again, _ := converter.Convert(t.Context(), []byte(page), "text/html", pageURL)
			if errors.Is(err, content.ErrFailed) || !utf8.ValidString(got) || got != again {
				t.Errorf("got %q, then %q, error %v", got, again, err)
			}
		}
	})
}
