package htmlpage

import (
	"golang.org/x/net/html"

	"github.com/collycrawl/collycrawl/internal/text/action"
	"github.com/collycrawl/collycrawl/internal/text/markup"
)

// maxLabel is how much of a link's text is kept. A longer one is no command.
const maxLabel = 1024

var actionAttributes = append([]string{"alt"}, action.Attributes...)

// anchor gathers what a link shows between its start and end tags: its attributes, its text, and its icon.
type anchor struct {
	open bool
	// index is where the link's reference is, if it gave one.
	index int
	label string
	acts  bool
}

// see is given each token before the parser acts on it.
func (a *anchor) see(kind html.TokenType, tokens *markup.Tokenizer, links *linkSet) {
	name, starts := string(tokens.Name()), kind == html.StartTagToken || kind == html.SelfClosingTagToken
	isLink := name == "a" || name == "area"
	if a.open && (isLink || kind == html.ErrorToken) {
		if a.index < len(links.refs) {
			links.refs[a.index].acts = a.acts || action.InLabel(a.label)
		}
		a.open = false
	}
	if isLink && starts {
		*a = anchor{open: true, index: len(links.refs)}
	}
	switch {
	case !a.open:
	case starts:
		a.acts = a.acts || action.InMarkup(tokens.Attr) || action.InLabel(tokens.Attr("alt"))
	case kind == html.TextToken && len(a.label) < maxLabel:
		a.label += " " + tokens.Text()
	}
}
