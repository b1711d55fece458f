package optout

import (
	"bytes"
	"strings"

	"github.com/collycrawl/collycrawl/internal/base/textenc"
)

// pageMeta is what the meta tags of a page say.
type pageMeta struct {
	directives directives
	tdm        tdmClaim
}

// metaTag holds the attributes of a meta tag that matter here. Nil is absent.
type metaTag struct{ name, httpEquiv, content []byte }

// set takes one attribute. As in a browser, the first of a name wins.
func (t *metaTag) set(key, value []byte) {
	var field *[]byte
	switch {
	case bytes.EqualFold(key, []byte("name")):
		field = &t.name
	case bytes.EqualFold(key, []byte("http-equiv")):
		field = &t.httpEquiv
	case bytes.EqualFold(key, []byte("content")):
		field = &t.content
	default:
		return
	}
	if *field == nil {
		*field = value
		if value == nil {
			*field = []byte{}
		}
	}
}

// metaKind is what a meta tag's name makes of its content.
type metaKind int

const (
	metaOther metaKind = iota
	metaRobots
	metaReservation
	metaPolicy
)

func kindOf(rawName []byte, agents []string) metaKind {
	if len(rawName) == 0 {
		return metaOther
	}
	switch name := string(bytes.TrimFunc(rawName, isGap)); {
	case strings.EqualFold(name, TDMReservation):
		return metaReservation
	case strings.EqualFold(name, TDMPolicy):
		return metaPolicy
	case strings.EqualFold(name, "robots"), strings.EqualFold(name, "x-robots-tag"), isAgent(name, agents):
		return metaRobots
	}
	return metaOther
}

func (m *pageMeta) add(tag metaTag, agents []string) {
	for _, name := range [][]byte{tag.name, tag.httpEquiv} {
		switch kindOf(name, agents) {
		case metaRobots:
			m.directives |= parseDirectives(string(tag.content), agents)
		case metaReservation:
			m.tdm.addReservation(string(tag.content))
		case metaPolicy:
			m.tdm.addPolicy(textenc.Decode(tag.content))
		}
	}
}
