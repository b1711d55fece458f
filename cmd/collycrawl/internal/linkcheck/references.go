package linkcheck

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/net/html"
	"golang.org/x/text/encoding"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/htmlpage"
	"github.com/collycrawl/collycrawl/internal/text/href"
	"github.com/collycrawl/collycrawl/internal/text/markup"
	"github.com/collycrawl/collycrawl/internal/text/mediatype"
)

// maxText is how much of a link's text is kept, in bytes.
const maxText = 100

// A reference is a URL as a page or a style sheet spells it, with the text that a reader sees for it.
type reference struct{ url, text string }

// content is what a document refers to, and what can be referred to in it.
type content struct {
	references []reference
	base       *string
	// anchors holds the hashes of its ids, sorted.
	anchors []uint64
	// refreshes is set if it sends the browser on to another page.
	refreshes bool
	// queryCharset is the one in which a browser sends the page's queries, or nil for UTF-8.
	queryCharset encoding.Encoding
}

var wantedAttributes = []string{
	"href", "xlink:href", "src", "srcset", "imagesrcset", "poster", "data", "style", "rel", "id", "name", "property", "content", "http-equiv", "alt",
}

// urlAttributes gives the attributes of each element that hold one URL.
var urlAttributes = map[string][]string{
	"a": {"href", "xlink:href"}, "area": {"href"}, "link": {"href"}, "image": {"href", "xlink:href"}, "use": {"href", "xlink:href"},
	"img": {"src"}, "script": {"src"}, "iframe": {"src"}, "frame": {"src"}, "embed": {"src"}, "input": {"src"},
	"audio": {"src"}, "video": {"src", "poster"}, "source": {"src"}, "track": {"src"}, "object": {"data"},
}

var (
	// These link elements name a server or an endpoint, and no document.
	notADocument = regexp.MustCompile(`(?i)\b(?:preconnect|dns-prefetch|pingback|webmention)\b`)
	socialCard   = regexp.MustCompile(`(?i)^(?:og:(?:url|image|video|audio)(?::(?:secure_)?url)?|twitter:(?:url|player|image(?::src)?))$`)
	// A candidate's URL runs to the next space, and may hold commas.
	srcsetURL = regexp.MustCompile(`[^\s,]\S*[^\s,](?:\s[^,]*)?|[^\s,](?:\s[^,]*)?`)
)

func readHTML(body []byte, contentType string) (c content) {
	body, pageEncoding, charset := mediatype.Decode(body, contentType)
	c.queryCharset = href.QueryCharset(pageEncoding, charset)
	tokens := markup.New(body, wantedAttributes...)
	open, inStyle := -1, false // the reference whose text is being read
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		name, text := string(tokens.Name()), ""
		switch kind {
		case html.TextToken:
			if inStyle {
				c.addCSS(tokens.Text(), "<style>")
			} else if open >= 0 {
				text = tokens.Text()
			}
		case html.EndTagToken:
			if inStyle = false; name == "a" {
				open = -1
			}
		case html.StartTagToken, html.SelfClosingTagToken:
			before := len(c.references)
			c.addTag(name, tokens)
			if inStyle, text = name == "style" && kind == html.StartTagToken, tokens.Attr("alt"); name == "a" {
				if open = -1; len(c.references) > before {
					open, c.references[before].text = before, ""
				}
			}
		}
		if text != "" && open >= 0 && len(c.references[open].text) < maxText {
			c.references[open].text += text[:min(len(text), 4*maxText)]
		}
	}
	slices.Sort(c.anchors)
	return c
}

func (c *content) addTag(name string, tag *markup.Tokenizer) {
	if id := tag.Attr("id"); id != "" {
		c.anchors = append(c.anchors, xxhash.Sum64String(id))
	}
	if name == "link" && notADocument.MatchString(tag.Attr("rel")) {
		return
	}
	for _, attribute := range urlAttributes[name] {
		c.add(tag.Attr(attribute), name)
	}
	switch name {
	case "a":
		if anchor := tag.Attr("name"); anchor != "" {
			c.anchors = append(c.anchors, xxhash.Sum64String(anchor))
		}
	case "img", "source", "link":
		for _, candidate := range srcsetURL.FindAllString(cmp.Or(tag.Attr("srcset"), tag.Attr("imagesrcset")), -1) {
			c.add(strings.Fields(candidate)[0], name)
		}
	case "base":
		if base, found := tag.LookupAttr("href"); found && c.base == nil {
			c.base = &base
		}
	case "meta":
		if socialCard.MatchString(cmp.Or(tag.Attr("property"), tag.Attr("name"))) {
			c.add(tag.Attr("content"), name)
		} else if target := htmlpage.RefreshTarget(tag.Attr("content")); target != "" && strings.EqualFold(tag.Attr("http-equiv"), "refresh") {
			c.refreshes = true
			c.add(target, name)
		}
	}
	if style := tag.Attr("style"); style != "" {
		c.addCSS(style, "<"+name+">")
	}
}

func (c *content) add(address, element string) {
	if address = strings.TrimFunc(address, func(r rune) bool { return r <= ' ' }); address != "" {
		c.references = append(c.references, reference{address, "<" + element + ">"})
	}
}

const cssString = `"((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'`

var (
	// cssURL also matches comments, namespaces and other strings, so that what is inside them is passed over.
	cssURL = regexp.MustCompile(`(?is)/\*.*?(?:\*/|$)|@namespace[^;]*|@import\s*(?:` + cssString + `)|url\(\s*(?:` + cssString +
		`|((?:[^)\s\\]|\\.)*))\s*\)|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`)
	cssEscape = regexp.MustCompile(`\\(?:[[:xdigit:]]{1,6} ?|.)`)
)

func (c *content) addCSS(css, text string) {
	// Some generators put a long style sheet into every page, and the pattern is slow.
	if lower := strings.ToLower(css); !strings.Contains(lower, "url(") && !strings.Contains(lower, "@import") {
		return
	}
	for _, match := range cssURL.FindAllStringSubmatch(css, -1) {
		address := cssEscape.ReplaceAllStringFunc(cmp.Or(match[1:]...), func(escape string) string {
			if code, err := strconv.ParseUint(strings.TrimSpace(escape[1:]), 16, 21); err == nil {
				return string(rune(code))
			}
			return escape[1:]
		})
		if address != "" && address[0] != '#' { // that is an element of whichever page uses the style
			c.references = append(c.references, reference{address, text})
		}
	}
}

// read returns the content of a page or a style sheet.
func read(body []byte, contentType string) (c content) {
	if mediatype.IsHTML(mediatype.Of(contentType)) {
		return readHTML(body, contentType)
	}
	c.addCSS(string(body), "url()")
	return c
}

func isCSS(contentType string) bool { return mediatype.Of(contentType) == "text/css" }

// hasFragment reports whether a browser finds a fragment among a page's anchors, or needs none for it.
func hasFragment(anchors []uint64, fragment string) bool {
	has := func(id string) bool {
		_, found := slices.BinarySearch(anchors, xxhash.Sum64String(id))
		return found
	}
	decoded, _ := url.PathUnescape(fragment)
	return has(fragment) || has(decoded) || has("user-content-"+decoded) // GitHub and its like look there by script
}

// namesElement returns the part of a fragment that must be an element's id, or "" if none must:
// for the top of the page, a text to highlight, or the route of a script.
func namesElement(fragment string) string {
	fragment, _, _ = strings.Cut(fragment, ":~:")
	if strings.EqualFold(fragment, "top") || strings.HasPrefix(fragment, "/") || strings.HasPrefix(fragment, "!") {
		return ""
	}
	return fragment
}
