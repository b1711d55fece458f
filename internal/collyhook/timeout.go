package collyhook

import (
	"cmp"
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch"
)

// collysTimeout is the one that a new collector has. No program has asked that a download which
// is still making progress be cut off then, so it limits only the time without progress.
const collysTimeout = 10 * time.Second

// parkCollysTimeout marks a client that is not bound yet and still has Colly's timeout. Colly's own client has a CheckRedirect.
func parkCollysTimeout(client *http.Client) {
	if client != nil && client.Timeout == collysTimeout && client.CheckRedirect != nil && bindingOf(client.Transport) == nil {
		client.Timeout = parked(0)
	}
}

// applyCollysTimeout gives chain the limit for a client with that mark.
func applyCollysTimeout(chain *fetch.Chain, client *http.Client) {
	if client.Timeout == parked(0) {
		chain.StallTimeout = cmp.Or(chain.StallTimeout, collysTimeout)
	}
}
