package optout

import (
	"strings"

	"golang.org/x/net/html"

	"github.com/collycrawl/collycrawl/internal/text/markup"
)

// pageMeta is what the meta tags of a page say.
type pageMeta struct {
	directives directives
	tdm        tdmClaim
}

// tokenizeMeta reads the meta tags of page that start at or before offset last.
func tokenizeMeta(page []byte, last int, isXML bool, agents []string) pageMeta {
	var found pageMeta
	tokens := markup.New(page, "name", "http-equiv", "content")
	tokens.AllowCDATA(isXML)
	for offset := 0; offset <= last && tokens.Next() != html.ErrorToken; offset += len(tokens.Raw()) {
		if string(tokens.Name()) != "meta" {
			continue
		}
		for _, attribute := range []string{"name", "http-equiv"} {
			switch kindOf(tokens.Attr(attribute), agents) {
			case metaRobots:
				found.directives |= parseDirectives(tokens.Attr("content"), agents)
			case TDMReservation:
				found.tdm.addReservation(tokens.Attr("content"))
			case TDMPolicy:
				found.tdm.addPolicy(tokens.Attr("content"))
			}
		}
	}
	return found
}

// metaRobots is the kind of a meta tag that holds robots directives.
const metaRobots = "robots"

// kindOf returns what a meta tag with this name holds: metaRobots, TDMReservation, TDMPolicy or "".
func kindOf(name string, agents []string) string {
	name = strings.TrimFunc(name, isGap)
	switch {
	case strings.EqualFold(name, TDMReservation):
		return TDMReservation
	case strings.EqualFold(name, TDMPolicy):
		return TDMPolicy
	case strings.EqualFold(name, "robots"), strings.EqualFold(name, "x-robots-tag"), isAgent(name, agents):
		return metaRobots
	}
	return ""
}
