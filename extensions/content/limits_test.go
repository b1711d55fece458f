package content_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/collycrawl/collycrawl/extensions/content"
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
		"at the depth limit":      {repeat("<div>", 256-around) + "a", nil},
		"one past it":             {repeat("<div>", 256-around+1) + "a", content.ErrTooComplex},
		"past the parser's limit": {repeat("<div>", 100_000), content.ErrTooComplex},
		"bytes":                   {repeat("a", 16<<20), content.ErrTooComplex},
		"nodes":                   {repeat("<p>a", 750_000), content.ErrTooComplex},
		"attributes":              {"<p" + numbered(" a%d", 100_000) + ">", content.ErrTooComplex},
		"reopened tags":           {"<p>" + numbered("<b id=%d>", 200) + repeat("<p>a", 100_000), content.ErrTooComplex},
		"ragged table":            {"<table><tr>" + repeat("<th>a", 3000) + repeat("<tr>", 3000), content.ErrTooComplex},
		"indents":                 {repeat("<blockquote>", 200) + "<pre>" + repeat("a\n", 200_000), content.ErrTooComplex},
		"links to a long base":    {"<base href=/" + repeat("a", 8000) + "/>" + repeat("<a href=b>c</a>", 10_000), content.ErrTooComplex},
	} {
		_, err := content.Parse([]byte("<main>"+c.page), htmlType, pageURL)
		if !errors.Is(err, c.want) {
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
		"prose":           {"", "<p>" + repeat("Some words, and more. ", 10) + "<a href=a>link</a>"},
		"table":           {"<table>", "<tr>" + repeat("<td>some words in a cell", 8)},
		"span bomb":       {"<table>", "<tr>" + repeat("<td colspan=1000 rowspan=65534>a", 30)},
		"one wide cell":   {"<table><tr><td>" + repeat("a", size/2), "<tr><td>some words in a cell"},
		"nested tables":   {repeat("<table><tr><td>", 60), "some words "},
		"nested lists":    {repeat("<ol><li>", 120), "some words "},
		"nested quotes":   {repeat("<blockquote>", 250) + "<pre>", "some words "},
		"nested blocks":   {repeat("<div>a", 250), "<p>Some words, and more words."},
		"nested spans":    {repeat("<span>", 250), "<i>some words</i> and more words"},
		"line breaks":     {"", "some words and more words<br><br>"},
		"split text":      {"", "some words<!---->"},
		"stray end tags":  {"", "a</x>"},
		"text in a table": {"<table>", "a<tr>"},
		"tabs":            {"", "<div role=tablist><a>a</a></div><p hidden>b</p>"},
		"buttons":         {"", "<button>a</button><label>b</label>"},
		"formulas":        {"", `a \(b\) \[`},
		"listings":        {"<div>", "<pre>some code</pre>"},
		"icons":           {"<table><tr><td>a<td>", "<i class=check></i>"},
		"nested notes":    {repeat("<div class=note>", 250), "<span></span>some words "},
		"streamed":        {"", "a<template id=B:0></template><div hidden id=S:0>b</div>"},
		"brackets":        {"", "["},
		"empty lists":     {"a", "<ul></ul><b><kbd></kbd></b><div></div>"},
		"binary":          {"", "\x00\xff\a<\x80&#0;"},
	} {
		for mode, landmark := range map[string]string{"landmark": "<main>", "none": ""} {
			t.Run(name+"/"+mode, func(t *testing.T) {
				page := []byte(landmark + c.start + repeat(c.unit, (size-len(c.start))/len(c.unit)))
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				got, err := content.Parse(page, htmlType, pageURL)
				runtime.ReadMemStats(&after)
				switch allocated := after.TotalAlloc - before.TotalAlloc; {
				case *fullSize && errors.Is(err, content.ErrTooComplex):
					t.Log(err)
				case err != nil:
					t.Error(err)
				case !utf8.ValidString(got.Markdown()), len(got.Markdown()) > 4*size:
					t.Errorf("%d bytes", len(got.Markdown()))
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
	got := mustParse(t, repeat("<pre>"+code+"</pre>", blocks)).Markdown()
	if kept := fencedBlocks(got)[code]; kept != blocks {
		t.Errorf("kept %d code blocks of %d", kept, blocks)
	}
}

func TestDeeplyNestedQuotesAreWhole(t *testing.T) {
	page := mustParse(t, numbered("<blockquote><p>Reply number %d"+repeat(" and more", 25), 240))
	for _, got := range []string{page.Markdown(), page.Text()} {
		if strings.Count(got, "Reply number") != 240 || strings.Count(got, "and more") != 240*25 {
			t.Errorf("got %d replies", strings.Count(got, "Reply number"))
		}
	}
}

func TestCutsInLongTextLeaveNoTrace(t *testing.T) {
	page := mustParse(t, "<pre>"+repeat("a</x> </x>", 1000)+"</pre>"+repeat("<p>b<i>c</i>", 1000), content.Remove("wbr + *"))
	if want := repeat("a ", 1000) + repeat("\n\nbc", 1000) + "\n"; page.Text() != want {
		t.Errorf("got %q", page.Text())
	}
}

// Random tags, in any order and with the names that the rules look for, reach what no real page does.
func TestTagSoupIsConvertedOrRefused(t *testing.T) {
	tags := strings.Fields(`div p h1 h2 main section ul ol li table tr td th caption pre code a b sup button label svg text math msup mfrac mn
		img noscript nav form textarea dl dt details summary blockquote template br hr span i`)
	attributes := []string{"", "", "", "hidden", "id=a", "href=#a", "href=/", "role=tablist", "role=tabpanel", "aria-controls=a", "class=note", "class=line",
		"class=fragment", "class=ttc", "class=sig", "class=share", "class=comments", "class=katex", "class=check", "class=entry-content", "colspan=2", "src=a.png", "id=B:0", "hidden id=S:0"}
	for seed := range *seeds {
		a := author{rand.New(rand.NewPCG(seed, 1))}
		page := a.several(40, func() string {
			return a.pick("<"+a.pick(tags...)+" "+a.pick(attributes...)+">", "<"+a.pick(tags...)+" "+a.pick(attributes...)+">", "</"+a.pick(tags...)+">",
				a.pick(a.text(), repeat("enough words for prose ", 4), `\(`, `\)`))
		})
		if got, err := content.Parse([]byte(page), htmlType, pageURL); err == nil {
			checkNoLiveHTML(t, page, got.Markdown())
		} else if !errors.Is(err, content.ErrEmpty) {
			t.Fatalf("%q: %v", page, err)
		}
	}
}

func FuzzConvert(f *testing.F) {
	f.Add(story)
	f.Add(`<main><table><caption>a<tr><th colspan=2>b<tr><td rowspan=3><ul><li><code>c|</code></table><blockquote><pre>d`)
	f.Add(`<base href=/a><ol start=-1><li><a href=#b><h1><img src=c></h1></a><svg><a>d</svg><math><td>e`)
	f.Add(`<div role=tablist><a href=#a>b</a></div><p id=a hidden class=note><!--$?--><template id=B:0></template><i hidden id=S:0>\(c\)<math><msup>`)
	f.Fuzz(func(t *testing.T, page string) {
		got, err := content.Parse([]byte(page), "text/html", pageURL)
		if errors.Is(err, content.ErrEmpty) || errors.Is(err, content.ErrTooComplex) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		again, _ := content.Parse([]byte(page), "text/html", pageURL)
		if !utf8.ValidString(got.Markdown()+got.Text()) || *got != *again {
			t.Errorf("got %q, then %q", got, again)
		}
		checkNoLiveHTML(t, page, got.Markdown())
	})
}
