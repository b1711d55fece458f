package content

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// controls says which hidden parts of a page a reader can open.
type controls struct {
	// targets are the ids that a link, a button or a handler names.
	targets map[string]bool
	byID    map[string]*html.Node
}

var quotedID = regexp.MustCompile(`['"]#?([\w:.-]+)['"]`)

func findControls(doc *html.Node) controls {
	c := controls{targets: map[string]bool{}, byID: map[string]*html.Node{}}
	for n := range doc.Descendants() {
		for _, a := range n.Attr {
			switch a.Key {
			case "id":
				c.byID[a.Val] = n
			case "href":
				if id, isLocal := strings.CutPrefix(a.Val, "#"); isLocal {
					c.targets[id] = true
				}
			case "aria-controls", "data-target", "data-bs-target", "data-tab", "popovertarget", "commandfor":
				for id := range strings.FieldsSeq(a.Val) {
					c.targets[strings.TrimPrefix(id, "#")] = true
				}
			case "onclick":
				for _, match := range quotedID.FindAllStringSubmatch(a.Val, -1) {
					c.targets[match[1]] = true
				}
			}
		}
	}
	delete(c.targets, "")
	return c
}

// isHidden reports whether n's own attributes hide it. Style sheets are not read.
func isHidden(n *html.Node) bool {
	if hasAttr(n, "hidden") {
		return attr(n, "hidden") != "until-found"
	}
	style := attr(n, "style")
	return strings.Contains(style, "none") && strings.Contains(strings.ReplaceAll(style, " ", ""), "display:none")
}

var foldWords = setOf("accordion answer collapse collapsible expandable faq more pane spoiler tab tabbed tabcontent tabpanel tabs toggle")

// reveals reports whether something on the page opens the hidden element n.
func (c controls) reveals(n *html.Node) bool {
	if roleOf(n) == "tabpanel" || c.targets[attr(n, "id")] || hasAttr(n, "aria-labelledby") || hasWord(n, foldWords) {
		return true
	}
	opener := before(n)
	if opener == nil || opener.Type != html.ElementNode {
		return false
	}
	// A control that names its target does not open its neighbour as well.
	opens := func(n *html.Node) bool {
		return !hasAttr(n, "aria-controls") && (hasAttr(n, "aria-expanded") || hasAttr(n, "onclick") || n.Data == "button" || roleOf(n) == "button")
	}
	return opens(opener) || (isHeading(opener) || is(opener, "dt")) && (find(opener, opens) != nil || hasWord(n.Parent, foldWords))
}

// isLabel reports whether a button's text belongs to the content: it is a heading, the question
// of an accordion, or a word in a sentence.
func isLabel(button *html.Node) bool {
	next := after(button)
	return isHeading(button.Parent) || is(button.Parent, "dt", "th", "summary") || roleOf(button) == "tab" ||
		hasAttr(button, "aria-expanded") && !hasAttr(button, "aria-haspopup") || hasAttr(button, "aria-controls") ||
		hasWord(button, foldWords) || hasWord(button.Parent, foldWords) || next != nil && isHidden(next) ||
		isInSentence(button) || find(button, isBlock) != nil
}

var tabListClasses = setOf("tabs tab tab-list tablist tab-labels tab-nav tabs-nav tab-buttons nav-tabs tabbed-labels")

// labelPanels moves each label in a row of tabs to the front of its panel, and reports whether it did.
func (c controls) labelPanels(list *html.Node) bool {
	labels := outermost(list, func(n *html.Node) bool { return roleOf(n) == "tab" || is(n, "label", "button", "a") })
	if len(labels) == 0 {
		labels = outermost(list, named("li"))
	}
	if len(labels) == 0 {
		return false
	}
	var panels []*html.Node
	for _, label := range labels {
		id := cmp.Or(attr(label, "aria-controls"), attr(label, "data-bs-target"), attr(label, "data-target"), attr(label, "href"))
		if panel := c.byID[strings.TrimPrefix(id, "#")]; id != "" && panel != nil && !isInside(list, panel) && !isInside(panel, list) && panel.Parent != nil {
			panels = append(panels, panel)
		}
	}
	if len(panels) != len(labels) && (roleOf(list) == "tablist" || !is(labels[0], "a")) {
		panels = panelsAfter(list, len(labels))
	}
	if len(panels) != len(labels) || len(oneLine(textOf(list))) > 100*len(labels) { // the second holds its panels too
		return false
	}
	for i, label := range labels {
		deleteAttr(panels[i], "hidden", "style")
		panels[i].Parent.InsertBefore(newElement("p", newElement("strong", newText(textOf(label)))), panels[i])
	}
	return true
}

// panelsAfter finds the panels of tabs that name none: so many elements side by side, just after the tabs.
func panelsAfter(list *html.Node, count int) []*html.Node {
	for up := 0; after(list) == nil && list.Parent != nil && up < 3; up++ {
		list = list.Parent
	}
	first := after(list)
	for range 3 {
		var row []*html.Node
		for n := first; n != nil && len(row) <= count; n = after(n) {
			row = append(row, n)
		}
		isOther := func(n *html.Node) bool { return roleOf(n) != "tabpanel" }
		switch {
		case len(row) == 0:
			return nil
		case len(row) >= count && !slices.ContainsFunc(row[:count], isOther):
			return row[:count]
		case len(row) == count && !slices.ContainsFunc(row, func(n *html.Node) bool { return !is(n, "div", "section", "pre") }):
			return row
		}
		if first = first.FirstChild; first != nil && first.Type == html.TextNode {
			first = after(first)
		}
	}
	return nil
}
