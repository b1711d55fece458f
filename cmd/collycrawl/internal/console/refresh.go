package console

import (
	"fmt"
	"io"
	"strings"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
)

const heldSitesShown = 10

// writeRefresh says what a refresh has done to the corpus, or has held back.
func writeRefresh(w io.Writer, s crawler.RefreshSummary) {
	for _, night := range s.Held[:min(len(s.Held), heldSitesShown)] {
		var harms []string
		if night.Lost > 0 {
			harms = append(harms, fmt.Sprint(night.Lost, " would be lost"))
		}
		if night.Alike > 0 {
			harms = append(harms, fmt.Sprint(night.Alike, " would say nearly the same"))
		}
		fmt.Fprintf(w, "  Held back: %s. Of its %d known pages, %s.\n    For example, %s gave: %s\n",
			night.Site, night.Known, strings.Join(harms, " and "), night.URL, night.Seen)
	}
	if len(s.Held) > 0 {
		fmt.Fprintf(w, "  Sites held back: %d. Their files are as they were. If the changes are real, refresh with --accept-changes.\n", len(s.Held))
	}
	if s.Staged {
		fmt.Fprintln(w, "  The refresh is not finished. Its files and records follow when a later run has finished it.")
	}
	if s.Pruned > 0 {
		fmt.Fprintf(w, "  Files removed: %d.\n", s.Pruned)
	}
	if s.Stale > 0 {
		fmt.Fprintf(w, "  Files that should go: %d, of pages that have opted out, gone or moved, or in another format. --prune removes them.\n", s.Stale)
	}
	if s.Edited > 0 {
		fmt.Fprintf(w, "  Files left alone: %d, which someone else has written or changed. Delete one to have its page saved again.\n", s.Edited)
	}
}
