package optout

import (
	"strings"

	"golang.org/x/net/html"

	"github.com/collycrawl/collycrawl/internal/base/markup"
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
		if string(tokens.Name()) == "meta" {
			found.add(kindOf(tokens.Attr("name"), agents), tokens.Attr("content"), agents)
			found.add(kindOf(tokens.Attr("http-equiv"), agents), tokens.Attr("content"), agents)
		}
	}
	return found
}

// metaKind is what a meta tag's name makes of its content.
type metaKind int

const (
	metaOther metaKind = iota
	metaRobots
	metaReservation
	metaPolicy
)

func kindOf(name string, agents []string) metaKind {
	switch name = strings.TrimFunc(name, isGap); {
	case strings.EqualFold(name, TDMReservation):
		return metaReservation
	case strings.EqualFold(name, TDMPolicy):
		return metaPolicy
	case strings.EqualFold(name, "robots"), strings.EqualFold(name, "x-robots-tag"), isAgent(name, agents):
		return metaRobots
	}
	return metaOther
}

func (m *pageMeta) add(kind metaKind, content string, agents []string) {
	switch kind {
	case metaRobots:
		m.directives |= parseDirectives(content, agents)
	case metaReservation:
		m.tdm.addReservation(content)
	case metaPolicy:
		m.tdm.addPolicy(content)
	}
}
