package render

import (
	"net/url"
	"sync"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

const (
	// After this many pages of a template to which rendering added nothing, it is taken for static.
	triesInVain = 3
	// Past maxTemplates, all are forgotten and learnt anew.
	maxTemplates = 10_000
)

// A template stands for the pages of a site that load the same scripts.
type template struct {
	origin  string
	sources uint32
}

type lesson struct {
	helped bool
	inVain int
}

// lessons is what rendering has done for each template so far. Its zero value is ready for use.
type lessons struct {
	mu        sync.Mutex
	templates map[template]lesson
}

// wants goes by how a page looks, and in doubt by how others of its template turned out.
func (l *lessons) wants(u *url.URL, page outline) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch known := l.templates[template{urls.Origin(u), page.sources}]; {
	case known.helped && page.sources != 0: // inline scripts alone do not tell one template from another
		return page.letters < aPage
	case known.inVain >= triesInVain && !known.helped:
		return page.isBlank()
	}
	return page.isShell()
}

func (l *lessons) learn(u *url.URL, page outline, helped bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.templates == nil || len(l.templates) >= maxTemplates {
		l.templates = map[template]lesson{}
	}
	key := template{urls.Origin(u), page.sources}
	known := l.templates[key]
	if known.helped = known.helped || helped; !helped {
		known.inVain++
	}
	l.templates[key] = known
}
