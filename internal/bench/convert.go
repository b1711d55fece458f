//go:build linux

package main

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

// sectionOfPage has the markup of a manual: about one element in 40 bytes.
const sectionOfPage = `<section><h2>A heading</h2>
<p>A paragraph of plain words, long enough to count as prose, with <a href="/other">a link</a>, some <code>code</code>
and <em>emphasis</em>. It goes on for a second sentence, as the paragraphs of manuals and articles do.</p>
<ul><li>One item of a list</li><li>Another item, with <b>bold text</b></li></ul>
<pre><span class="k">for</span> page <span class="k">in</span> pages:
    <span class="n">print</span>(page)</pre>
<table><tr><th>Name</th><th>Meaning</th></tr><tr><td>rate</td><td>Requests a second</td></tr></table></section>
`

func convertedPace() {
	const pages, rate, pageSize = 300, 50, 50_000
	fmt.Println("300 pages of 50 KB at rate 50, saved with --out. Target: 97% of the pace")
	menu := "<nav>" + strings.Repeat(`<a href="/menu">An entry</a>`, 40) + "</nav>"
	sections := strings.Repeat(sectionOfPage, pageSize/len(sectionOfPage))
	// A page without a main landmark goes through Readability, which costs more.
	for _, c := range []struct{ format, element string }{{"html", "main"}, {"markdown", "main"}, {"markdown", "div"}, {"text", "div"}} {
		s := serve(testsite.Routes{"*": testsite.HTML(fmt.Sprintf("%s<%s>%s</%[2]s>", menu, c.element, sections))}, 1, true)
		list := s.pages(pages)
		crawl := command(pages, func(i int) string { return list[i] },
			"--rate", fmt.Sprint(rate), "--max-depth", "0", "--format", c.format, "--out", scratch("converted"))
		read := bytes.Count(must(crawl.Output()), []byte(`"outcome":"read"`))
		s.close()
		used, cpu := s.Arrivals().Pages().PaceUsed(interval(rate)), crawl.ProcessState.UserTime()+crawl.ProcessState.SystemTime()
		judged(c.format+" in <"+c.element+">",
			fmt.Sprintf("%.1f%% of the pace, %.1f ms of CPU a page", 100*used, cpu.Seconds()*1000/pages), used >= 0.97 && read == pages)
	}
}
