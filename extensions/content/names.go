package content

import (
	"strings"

	"golang.org/x/net/html"
)

// A kind is what an element's tag, role, class or id suggests that it is.
type kind int

const (
	unnamed kind = iota
	// frame is what a site puts round every page.
	frame
	// widget is what a site also puts between an author's paragraphs.
	widget
	comments
)

var kindOfWord = func() map[string]kind {
	kinds := map[string]kind{}
	for k, words := range map[kind]string{
		frame: `footer foot masthead sidebar aside menu nav navbar navi navigation navheader navfooter navpath topbar toolbar header widget widgets
			copyright meta metadata postmeta postmetadata byline author bio tags tag categories search login banner contact paywall
 dropdown flyout overlay offcanvas disclosure license licence authors feeds sitename`,
		widget: `share shares sharing sharedaddy shariff sociable addthis social related recommended recommendations yarpp outbrain taboola teaser teasers popular trending recirculation recirc
			cookie consent gdpr newsletter subscribe subscription signup ad ads advert advertisement sponsored promo popup modal rollover popover tooltip
			breadcrumb rating ratings pagination pager skip respond commentform`,
		comments: "comment comments commentlist disqus kommentare",
	} {
		for word := range strings.FieldsSeq(words) {
			kinds[word] = k
		}
	}
	return kinds
}()

// stems are words that are also written together with others, as in "entryfooter" and "relatedposts".
var stems = []string{"footer", "sidebar", "related", "newsletter", "breadcrumb", "cookie", "social", "navigation"}

func kindOfName(word string) kind {
	word = strings.TrimRight(word, "0123456789")
	for _, stem := range stems {
		if strings.Contains(word, stem) {
			return kindOfWord[stem]
		}
	}
	return kindOfWord[word]
}

// statePrefixes start a class that says what an element has or is about, not what it is: "has-sidebar", "tag-cookies".
var statePrefixes = setOf("has no with without is category tag author format type js show")

// fillers are the words that follow a furniture's name without making it the name of a topic.
var fillers = setOf(`area article articles bar block bottom box btn btns button buttons container content form icon icons inline inner item items left link links list
	media module info description news notice panel post posts products right section stories this tools top wrap wrapper`)

// kindOf returns what n's names suggest. isPlain is false if they may as well name a topic, as "social-security" does.
func kindOf(n *html.Node) (k kind, isPlain bool) {
	if role := roleOf(n); is(n, "header", "footer", "aside") || role == "banner" || role == "contentinfo" || role == "complementary" {
		k, isPlain = frame, true
	}
	for _, key := range []string{"class", "id"} {
		if key == "id" && attr(n, "id") != "" && isNamedAfterHeading(n) {
			break
		}
		for name := range strings.FieldsSeq(attr(n, key)) {
			if prefix, _, found := strings.Cut(name, "-"); found && statePrefixes[prefix] && (prefix != "author" || is(n, "article")) {
				continue
			}
			followsName := false
			for word := range wordsOf(name) {
				ofWord := kindOfName(word)
				isPlain = isPlain || followsName && (ofWord != unnamed || fillers[word])
				k, followsName = max(k, ofWord), ofWord != unnamed
			}
			isPlain = isPlain || followsName
		}
	}
	return k, isPlain
}

// isNamedAfterHeading reports whether n's id was made from its heading, as "related-work" is from "Related work".
func isNamedAfterHeading(n *html.Node) bool {
	heading := n.FirstChild
	for passed := 0; heading != nil && !isHeading(heading) && passed < 5; passed++ {
		heading = heading.NextSibling
	}
	if !isHeading(heading) {
		return false
	}
	id := strings.ToLower(attr(n, "id"))
	letters := func(text string) string {
		return strings.Map(func(r rune) rune {
			if r < 'a' || r > 'z' {
				return -1
			}
			return r
		}, text)
	}
	return kindOfWord[id] != comments && letters(id) == letters(strings.ToLower(startOf(heading)))
}

func inFurniture(n *html.Node) bool {
	for ; n != nil && !is(n, "body"); n = n.Parent {
		if _, isPlain := kindOf(n); isPlain {
			return true
		}
	}
	return false
}
