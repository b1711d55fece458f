package fetch

import (
	"errors"
	"net/http"
	"slices"

	"github.com/collycrawl/collycrawl/extensions/optout"
)

// onlyNoindex returns err as a skip if noindex is all that stands against the page, and else nil.
func (c Chain) onlyNoindex(err error, resp *http.Response, site optout.Site, scanLimit int64) *Skip {
	otherSkip := func(s optout.Signal) bool { return s.Skips && s.Name != optout.NoIndex }
	skip, ok := errors.AsType[*Skip](err)
	if !ok || slices.ContainsFunc(skip.Signals, otherSkip) {
		return nil
	}
	if first, _ := skip.Signals.Skip(); first.Source != optout.SourceHeader {
		return skip
	}
	// The header settled it, so the meta tags are yet to be read. They may hold an AI opt-out.
	rest := *resp
	rest.Header = resp.Header.Clone()
	rest.Header.Del("X-Robots-Tag")
	more, err := c.policyFor(resp.Request).Response(site, &rest, scanLimit)
	resp.Body = rest.Body
	if err != nil || slices.ContainsFunc(more, otherSkip) {
		return nil //nolint:nilerr // The skip stands, and no link is followed.
	}
	for _, signal := range more {
		if !slices.Contains(skip.Signals, signal) {
			skip.Signals = append(skip.Signals, signal)
		}
	}
	return skip
}
