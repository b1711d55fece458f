package content_test

import (
	"cmp"
	"strings"
	"testing"
)

// A conversion is what a page's main landmark holds, and what comes of it. text is "" where it is the same as markdown.
type conversion struct{ name, page, markdown, text string }

func checkAll(t *testing.T, conversions []conversion) {
	t.Helper()
	for _, c := range conversions {
		page := mustParse(t, "<p>outside</p><main>"+c.page+"</main>")
		if got := page.Markdown(); got != c.markdown+"\n" {
			t.Errorf("%s: got Markdown %q, want %q", c.name, got, c.markdown)
		}
		if got, want := page.Text(), cmp.Or(c.text, c.markdown); got != want+"\n" {
			t.Errorf("%s: got text %q, want %q", c.name, got, want)
		}
	}
}

func TestStructureIsKept(t *testing.T) {
	checkAll(t, []conversion{
		{"heading", ` <h2>Use<a href="#use">¶</a></h2><p>It <b>works</b>.`, "## Use\n\nIt **works**.", "Use\n\nIt works."},
		{"lists", "<ol start=3><li>a<ul><li>b</ul><li>c</ol><ol><li>d</ol>", "3. a\n   - b\n4. c\n\n1) d", "3. a\nb\n4. c\n\n1. d"},
		{"definitions", "<dl><dt>a<dt>b<dd>c<dd>d</dl>", "a\n\nb\n\nc\n\nd", ""},
		{"clutter", "<nav>a</nav><div role=navigation>b</div><script>c</script><!--d--><button>e</button><p>f", "f", ""},
		{"button in a sentence", "<p>Press <button>Save</button> now", "Press Save now", ""},
		{"link after a paragraph", "<p>Opening hours</p><a>Contact</a><a>Map</a>", "Opening hours\n\nContact Map", ""},
		{"line breaks", "a<br>- b<br><br>c<hr>d", "a  \n\\- b\n\nc\n\n---\n\nd", "a\n- b\n\nc\n\nd"},
		{"struck price", "<s>10</s> 8", "<del>10</del> 8", "~~10~~ 8"},
		{"emphasis that CommonMark would show as asterisks", "a<b>(b)</b>c <b>(d)</b>", "a(b)c **(d)**", "a(b)c (d)"},
		{"words in a drawing", "<svg><text>a</text><text>b</text></svg>", "a b", ""},
	})
}

func TestRaisedTextAndFormulas(t *testing.T) {
	checkAll(t, []conversion{
		{"power", "2<sup>64</sup>-2", "2<sup>64</sup>-2", "2^64-2"},
		{"index", "H<sub>2</sub>O, x<sub>i+1</sub>", "H<sub>2</sub>O, x<sub>i+1</sub>", "H_(2)O, x_(i+1)"},
		{"tower, and two notes", "2<sup>2<sup>n</sup></sup> a<sup>1</sup><sup>2</sup>",
			"2<sup>2<sup>n</sup></sup> a<sup>1</sup><sup>2</sup>", "2^(2^n) a^(1)^2"},
		{"in code", "<pre>2<sup>8</sup></pre>", "```\n2^8\n```", "2^8"},
		{"MathML", "<math><mfrac><mn>1</mn><mn>2</mn></mfrac><mo>+</mo><msup><mi>x</mi><mn>10</mn></msup><msqrt><mi>y</mi></msqrt></math>",
			`$\frac{1}{2}+x^{10}\sqrt{y}$`, ""},
		{"KaTeX", `<span class=katex><span class=katex-mathml><math><semantics><mi>a</mi><annotation encoding="application/x-tex">a_i</annotation></semantics></math></span><span class=katex-html>ai</span></span>`,
			"$a_i$", ""},
		{"MathJax 2", `<span class=MathJax_Preview>ai</span><span class=MathJax>ai</span><script type="math/tex">a_i</script>`,
			"$a_i$", ""},
		{"MathJax 3", "<mjx-container><svg></svg><mjx-assistive-mml><math display=block><msub><mi>a</mi><mi>i</mi></msub></math></mjx-assistive-mml></mjx-container>",
			"$$a_i$$", ""},
		{"MediaWiki", `<span class=mwe-math-element><span style="display: none"><math alttext="a_i"><mi>a</mi></math></span><img src=a.svg alt="a_i"></span>`,
			"$a_i$", ""},
		{"image", `<img class=math src=a.png alt="a_i">`, "$a_i$", ""},
		{"raw", `so \(a_i\) and \[b*c\] not <code>\(d\)</code>`,
			"so $a_i$ and\n\n$$b*c$$\n\nnot `\\(d\\)`", "so $a_i$ and\n\n$$b*c$$\n\nnot \\(d\\)"},
		{"prices", "$5 or $6", `\$5 or \$6`, "$5 or $6"},
	})
}

func TestCodeIsKeptLineForLine(t *testing.T) {
	checkAll(t, []conversion{
		{"plain", "<span><pre class=language-go>if a &lt; b {\n\n\n\t<span>c</span>\n}</pre></span>",
			"```go\nif a < b {\n\n\n\tc\n}\n```", "if a < b {\n\n\n\tc\n}"},
		{"in a quote", "<blockquote><pre>a\n b</pre></blockquote>", "> ```\n> a\n>  b\n> ```", "a\n b"},
		{"column of numbers", "<div class=highlight-c><table><tr><td class=linenos><pre>1\n2</pre><td><div class=highlight><pre>a\nb</pre></div></table></div>",
			"```c\na\nb\n```", "a\nb"},
		{"unnamed column", "<table><tr><td><pre>1\n2</pre><td><pre>a\nb</pre></table>", "```\na\nb\n```", "a\nb"},
		{"row for each line", "<table><tr><td class=blob-num><td>a<tr><td class=blob-num><td><tr><td class=blob-num><td>  b</table>",
			"```\na\n\n  b\n```", "a\n\n  b"},
		{"number in each line", "<pre><span class=linenos>1</span>a\n<span class=linenos>2</span>7</pre>", "```\na\n7\n```", "a\n7"},
		{"div for each line", "<pre><div>a</div>\n<div><br></div><div> b<br></div></pre>", "```\na\n\n b\n```", "a\n\n b"},
		{"span for each line", "<pre><span class=line>a</span>\n<span class=line></span>\n<span class=line>b</span><span class=line>c</span></pre>",
			"```\na\n\nb\nc\n```", "a\n\nb\nc"},
		{"Doxygen", "<div class=fragment><div class=line><span class=lineno> 1</span>&nbsp;a</div>\n<div class=line>  b</div><div class=ttc>tip</div></div>",
			"```\na\n  b\n```\n\ntip", "a\n  b\n\ntip"},
		{"Sphinx's signature", `<dl><dt class="sig sig-object">f(<em>a</em>, <em>*b</em>)<a class=headerlink href=#f>¶</a><dd>c</dl>`,
			"```\nf(a, *b)\n```\n\nc", "f(a, *b)\n\nc"},
		{"Doxygen's signature", "<div class=memproto><table><tr><td>int f<td>(<td>char *<td>a,<tr><td><td><td>int<td>b)</table></div>",
			"```\nint f ( char * a, int b)\n```", "int f ( char * a, int b)"},
	})
}

func TestWhatAReaderCanOpenIsKept(t *testing.T) {
	checkAll(t, []conversion{
		{"tabs by id", "<div role=tablist><button role=tab aria-controls=l>Linux</button><button role=tab aria-controls=m>macOS</button></div><div id=l>apt</div><div id=m hidden>brew</div>",
			"**Linux**\n\napt\n\n**macOS**\n\nbrew", "Linux\n\napt\n\nmacOS\n\nbrew"},
		{"tabs by place", "<ul role=tablist><li role=tab>a<li role=tab>b</ul><div><div role=tabpanel>c</div><div role=tabpanel hidden>d</div></div>",
			"**a**\n\nc\n\n**b**\n\nd", "a\n\nc\n\nb\n\nd"},
		{"tabs of labels", "<input type=radio id=a><div class=tabbed-labels><label>a</label><label>b</label></div><div><div>c</div><div>d</div></div>",
			"**a**\n\nc\n\n**b**\n\nd", "a\n\nc\n\nb\n\nd"},
		{"tabs with no panels", "<div role=tablist><button role=tab>a</button><button role=tab>b</button></div><p>c", "a b\n\nc", ""},
		{"accordion", "<h3><button aria-controls=a>Why?</button></h3><div id=a hidden>So.</div><button aria-expanded=false>How?</button><p hidden>Thus.",
			"### Why?\n\nSo.\n\nHow?\n\nThus.", "Why?\n\nSo.\n\nHow?\n\nThus."},
		{"details", "<details><summary>Why</summary>because</details>", "**Why**\n\nbecause", "Why\n\nbecause"},
		{"nothing reveals it", `<div role=tabpanel hidden>a</div><p hidden>b<p id=c style="display: none">c`, "a", ""},
		{"React", `a<!--$?--><template id="B:0"></template><p>Loading</p><!--/$-->d</main><div hidden id="S:0"><p>b</p><template id="P:1"></template></div><div hidden id="S:1"><p>c</div>`,
			"a\n\nb\n\nc\n\nd", ""},
		{"React with no slot", `<div hidden id="S:0">a</div>`, "a", ""},
		{"noscript", "<noscript><p>a</p></noscript><noscript>Turn JavaScript on</noscript>", "a", ""},
	})
}

func TestEveryValueStaysInItsRowAndColumn(t *testing.T) {
	checkAll(t, []conversion{
		{"blocks", "<table><caption>t<tr><th>a <th>b<tr><td><p><code>c|d</code><td><ul><li>e<li>f</ul></table>",
			"t\n\n| a | b |\n|---|---|\n| `c\\|d` | e <br>f |", "t\n\na | b\nc|d | e f"},
		{"th in the last row", "<table><tfoot><tr><th>Total<td>3</tfoot><tr><td>a<td>3</table>",
			"|  |  |\n|---|---|\n| a | 3 |\n| Total | 3 |", "a | 3\nTotal | 3"},
		{"spans", "<table><tr><th colspan=2>a<th>b<tr><td rowspan=99999999999>c<td>d<td rowspan=2>e<tr><td>f<tr><td>g<td>h</table>",
			"| a |  | b |\n|---|---|---|\n| c | d | e |\n|  | f |  |\n|  | g | h |", "a |  | b\nc | d | e\n| f |\n| g | h"},
		{"ticks", `<table><tr><th>a<th>b<tr><td><i class="fa fa-check"></i><td><svg aria-label=No></svg><tr><td><input type=checkbox checked><td><input type=checkbox><tr><td><svg><use href="#icon-cross"/></svg><td><span class="px-2 no-wrap"></span></table>`,
			"| a | b |\n|---|---|\n| ✓ | No |\n| ☑ | ☐ |\n| ✗ |  |", "a | b\n✓ | No\n☑ | ☐\n✗ |"},
		{"pre", "<table><tr><th>a<th>b<tr><td><pre>if c:\n  d</pre><td>e</table>",
			"| a | b |\n|---|---|\n| `if c:` <br>`  d` | e |", "a | b\nif c:\n  d | e"},
		{"in bold", "<b><table><tr><td>a<td>b</table></b>", "|  |  |\n|---|---|\n| **a** | **b** |", "a | b"},
		{"layout", "<table><tr><td><h1>a</h1><td><pre>b\nc</pre></table>", "# a\n\n```\nb\nc\n```", "a\n\nb\nc"},
	})
}

func TestANoteIsAQuoteWithItsLabel(t *testing.T) {
	checkAll(t, []conversion{
		{"labelled", `<div class="admonition warning"><p class=admonition-title>Take care<p>a</div>`,
			"> **Take care**\n>\n> a", "Take care\n\na"},
		{"labelled by its style", `<div class="alert alert-danger">a</div>`, "> **Danger**\n>\n> a", "Danger\n\na"},
		{"Doxygen", `<dl class="section note"><dt>Note<dd>a</dl>`, "> **Note**\n>\n> a", "Note\n\na"},
		{"Asciidoctor", `<div class="admonitionblock tip"><table><tr><td class=icon><i title=Tip></i><td><p>a</table></div>`,
			"> **Tip**\n>\n> a", "Tip\n\na"},
	})
}

func TestThePagesTextStaysText(t *testing.T) {
	checkAll(t, []conversion{
		{"entity", "&amp;copy; &lt;b&gt; a & b", `\&copy; \<b> a & b`, "&copy; <b> a & b"},
		{"marks", "<p>1. *a* snake_case _b_ [c](d)<p># e",
			"1\\. \\*a\\* snake_case \\_b\\_ \\[c\\](d)\n\n\\# e", "1. *a* snake_case _b_ [c](d)\n\n# e"},
		{"line break in a language", "<pre class=\"language-a&#10;```&#10;<script>\" data-lang=\"b&#10;c\">```\nd</pre>",
			"````a\n```\nd\n````", "```\nd"},
		{"controls", "a&#27;[2J&#x202e;b<pre>c&#27;&#x2066;d</pre>", "a\\[2Jb\n\n```\ncd\n```", "a[2Jb\n\ncd"},
		{"in a formula", `\(&lt;script&gt;[a](b)\)`, "$< script>[a] (b)$", "$<script>[a](b)$"},
	})
}

func TestAFenceNamesTheLanguage(t *testing.T) {
	for page, want := range map[string]string{
		`<div class="highlight-python notranslate"><div class=highlight><pre>`: "python",
		`<div class="language-ruby highlighter-rouge"><div><pre><code>`:        "ruby",
		`<div class="highlight highlight-source-js"><pre>`:                     "js",
		`<pre><code data-lang="c++">`:                                          "c++",
		`<pre class="sourceCode haskell">`:                                     "haskell",
		`<pre class="brush: php; gutter: false">`:                              "php",
		`<pre class="src src-emacs-lisp">`:                                     "emacs-lisp",
		`<pre class="rust item-decl">`:                                         "rust",
		`<div class=highlight-none><pre>`:                                      "",
		`<div class=lang-en><p>Prose</p><pre>`:                                 "",
	} {
		if got := mustParse(t, "<main>"+page+"a").Markdown(); !strings.HasSuffix(got, "```"+want+"\na\n```\n") {
			t.Errorf("%s: got %q", page, got)
		}
	}
}
