package render

import (
	"bytes"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// Amounts of a page's own text, in letters and digits, since not every language has spaces between its words.
const (
	aSentence  = 80
	aParagraph = 250
	// A page with this much has content, whatever else is true of it, and is read no further.
	aPage = 1000
)

// outline is what the start of a page's HTML shows of whether it has content, and whether scripts may bring some.
type outline struct {
	// letters counts the page's own text, which leaves out its menus, header and footer. text is the start of it.
	letters int
	text    string
	// scripts counts those that could add content, and sources is a hash of their URLs.
	scripts int
	sources uint32
	// emptyRoot is set if an element such as <div id="root"> or <main> has no text, and emptySlot if any container with an id has nothing in it.
	emptyRoot, emptySlot bool
	// asksForScripts is set if a noscript element speaks of JavaScript.
	asksForScripts bool
}

var (
	furniture   = regexp.MustCompile(`^(?:nav|header|footer|aside|title|style|script|noscript|template|svg|navigation|banner|contentinfo)$`)
	container   = regexp.MustCompile(`^(?:div|section|article|ul|ol|table|tbody)$`)
	rootName    = regexp.MustCompile(`^(?:main|root|app|app-root|__next|__nuxt|___gatsby|__docusaurus|q-app|svelte|swagger-ui|redoc)$`)
	placeholder = regexp.MustCompile(`(?i)loading|please wait|javascript|\berror\b|failed|not found|went wrong|could not|try again`)
)

// IsShell reports whether an HTML page has scripts and next to no content, so that they most likely bring it.
func IsShell(html []byte) bool { return outlineOf(html).isShell() }

func (o outline) isShell() bool {
	return o.scripts > 0 && o.letters < aPage &&
		(o.isBlank() || o.emptyRoot || (o.emptySlot || o.asksForScripts) && o.letters < aParagraph)
}

// isBlank reports whether the page has no text of its own, or only a line such as "Loading" or "Something went wrong".
func (o outline) isBlank() bool {
	return o.letters == 0 || o.letters < aSentence && placeholder.MatchString(o.text)
}

// addsTo reports whether a rendered page has text that it had not before.
func (o outline) addsTo(before outline) bool { return o.letters > 0 && o.text != before.text }

// isStill reports whether a rendered page is the short shell that it was before.
func (o outline) isStill(before outline) bool {
	return before.isShell() && o.letters < aParagraph && !o.addsTo(before)
}

// tag is a start tag, with the attributes that an outline goes by.
type tag struct{ name, id, role, src, kind string }

func tagOf(tokens *html.Tokenizer) (t tag) {
	name, more := tokens.TagName()
	for t.name = string(name); more; {
		var key, value []byte
		key, value, more = tokens.TagAttr()
		switch string(key) {
		case "id":
			t.id = string(value)
		case "role":
			t.role = string(value)
		case "src":
			t.src = string(value)
		case "type":
			t.kind = strings.ToLower(string(value))
		}
	}
	return t
}

// region is an element that is open. It ends when as many tags of its name have closed as have opened.
type region struct {
	name  string
	depth int
	from  int // the page's letters at its start
}

// follow takes in a start tag, with a step of 1, or an end tag, with -1. It reports whether that ends the region.
func (r *region) follow(name string, step int) (ended bool) {
	if r.depth == 0 || name != r.name {
		return false
	}
	r.depth += step
	return r.depth == 0
}

func outlineOf(page []byte) (o outline) {
	var skipped, root region
	var last tag // the start tag, if nothing has followed it yet
	for tokens := html.NewTokenizer(bytes.NewReader(page)); o.letters < aPage; {
		switch tokens.Next() {
		case html.ErrorToken:
			return o
		case html.StartTagToken:
			last = tagOf(tokens)
			o.addScript(last)
			skipped.follow(last.name, 1)
			root.follow(last.name, 1)
			switch {
			case skipped.depth > 0:
			case furniture.MatchString(last.name), furniture.MatchString(last.role):
				skipped = region{name: last.name, depth: 1}
			case rootName.MatchString(last.name), rootName.MatchString(last.id), last.role == "main":
				root = region{last.name, 1, o.letters}
			}
		case html.EndTagToken:
			name := tagOf(tokens).name
			isSlot := last.id != "" && container.MatchString(name) || strings.Contains(name, "-")
			o.emptySlot = o.emptySlot || skipped.depth == 0 && last.name == name && isSlot
			o.emptyRoot = root.follow(name, -1) && o.letters == root.from || o.emptyRoot
			skipped.follow(name, -1)
			last = tag{}
		case html.TextToken:
			switch text := bytes.TrimSpace(tokens.Text()); {
			case last.name == "noscript":
				o.asksForScripts = o.asksForScripts || bytes.Contains(bytes.ToLower(text), []byte("javascript"))
			case skipped.depth == 0 && len(text) > 0:
				o.addText(text)
				if !placeholder.Match(text[:min(len(text), aSentence)]) {
					last = tag{}
				}
			}
		}
	}
	return o
}

func (o *outline) addText(text []byte) {
	for _, r := range string(text) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			o.letters++
		}
	}
	if room := aPage - len(o.text); room > 0 {
		o.text += string(text[:min(len(text), room)]) + " "
	}
}

func (o *outline) addScript(t tag) {
	runs := slices.Contains([]string{"", "module", "text/babel"}, t.kind) || strings.HasSuffix(t.kind, "script")
	if t.name != "script" || !runs {
		return
	}
	if u, err := urls.Resolve("http://page.invalid/", t.src); t.src != "" && err == nil && bystanders.MatchString(u.Host+u.Path) {
		return
	}
	o.scripts++
	o.sources = crc32.Update(o.sources, crc32.IEEETable, []byte(t.src[strings.LastIndexByte(t.src, '/')+1:]))
}
