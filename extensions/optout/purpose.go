package optout

import (
	"fmt"
	"strings"

	"github.com/collycrawl/collycrawl/internal/base/safetext"
)

// Purpose is what the crawled pages will be used for.
type Purpose string

// The purposes that a site can refuse.
const (
	Search  Purpose = "search"   // a search index, with links and excerpts
	AIInput Purpose = "ai-input" // input to a model, such as grounding
	AITrain Purpose = "ai-train" // training or fine-tuning a model
)

// ParsePurpose returns the purpose with the given name, in any letter case.
func ParsePurpose(name string) (Purpose, error) {
	switch purpose := Purpose(strings.ToLower(strings.TrimSpace(name))); purpose {
	case Search, AIInput, AITrain:
		return purpose, nil
	}
	return "", fmt.Errorf("unknown purpose %q: use %s, %s or %s", safetext.Clean(name, 40), Search, AIInput, AITrain)
}
