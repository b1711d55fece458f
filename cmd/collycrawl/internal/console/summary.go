package console

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/progress"
)

// Summary writes the closing summary.
func (s Style) Summary(w io.Writer, summary crawler.Summary) {
	if s.Quiet {
		return
	}
	if s.JSON {
		_ = json.NewEncoder(w).Encode(summary)
		return
	}
	elapsed := time.Duration(summary.Elapsed * float64(time.Second)).Round(time.Millisecond)
	verb := "Finished in"
	if summary.Interrupted || summary.Queued > 0 || summary.Budget != "" {
		verb = "Stopped after"
	}
	fmt.Fprintf(w, "%s %v: %d read, %d failed%s, %d skipped%s.\n",
		verb, elapsed, summary.Read, summary.Failed, byReason(summary.FailedBy), summary.Skipped, byReason(summary.SkippedBy))
	if summary.Resumed {
		fmt.Fprintln(w, "  All counts include the earlier runs of this crawl.")
	}
	if changes := summary.Changes; changes != nil {
		fmt.Fprintf(w, "  Refreshed: %d new, %d changed, %d gone, %d unchanged; %.1f MB not downloaded again.\n",
			changes["new"], changes["changed"], changes["gone"], changes["unchanged"], float64(summary.BytesSaved)/1e6)
	}
	writeRefresh(w, summary.RefreshSummary)
	writeTraffic(w, summary.Traffic)
	if summary.Throttled > 0 {
		fmt.Fprintf(w, "  Throttled: %d, with %d halving the rate.\n", summary.Throttled, summary.Halvings)
	}
	if n := sum(summary.Dropped); n > 0 {
		fmt.Fprintf(w, "  URLs left out: %d%s.\n", n, byReason(summary.Dropped))
	}
	if summary.Dropped["action"]+summary.SkippedBy["action"] > 0 {
		fmt.Fprintln(w, "  Links that act, such as Log out or Delete, are not followed with credentials. --follow-actions follows them.")
	}
	if len(summary.Incomplete) > 0 {
		fmt.Fprintln(w, "  The crawl is incomplete:")
	}
	for _, gap := range summary.Incomplete {
		fmt.Fprintf(w, "    %s\n", gap.Message)
	}
	if n := sum(summary.Observed); n > 0 {
		fmt.Fprintf(w, "  Pages that opt-outs would skip: %d%s.\n", n, byReason(summary.Observed))
	}
	writeFailures(w, summary.Failures)
	for _, hint := range summary.Hints {
		fmt.Fprintf(w, "  %s\n", hint)
	}
	writeAdvice(w, summary)
	writeWasted(w, summary)
	if summary.Queued > 0 && summary.Resumable {
		fmt.Fprintf(w, "  Still queued: %d. Run the same command to go on.\n", summary.Queued)
	} else if summary.Queued > 0 {
		fmt.Fprintf(w, "  Still queued: %d. With --state DIR a crawl can be resumed.\n", summary.Queued)
	}
}

// namedHosts is how many of the heaviest hosts the text names.
const namedHosts = 3

func writeTraffic(w io.Writer, traffic progress.Traffic) {
	if traffic.Requests == 0 {
		return
	}
	fmt.Fprintf(w, "  Requests in this run: %d, with %s.\n", traffic.Requests, humanize.Bytes(uint64(traffic.Bytes)))
	if hosts := traffic.HeaviestHosts; len(hosts) > 1 {
		for _, h := range hosts[:min(len(hosts), namedHosts)] {
			fmt.Fprintf(w, "    %s: %d, with %s\n", safetext.Clean(h.Host, 255), h.Requests, humanize.Bytes(uint64(h.Bytes)))
		}
	}
}

func writeFailures(w io.Writer, failures []crawler.Failure) {
	if len(failures) > 0 {
		fmt.Fprintln(w, "  Commonest failures:")
	}
	for _, f := range failures {
		fmt.Fprintf(w, "    %s: %d, such as %s\n", f.Kind, f.Count, f.URL)
		if f.FoundOn != "" {
			fmt.Fprintf(w, "      found on %s\n", f.FoundOn)
		}
		if f.Error != "" && f.Error != f.Kind {
			fmt.Fprintf(w, "      %s\n", f.Error)
		}
	}
}

// writeAdvice says what to do about the URLs of hosts that were given up on.
func writeAdvice(w io.Writer, summary crawler.Summary) {
	again := "With --state DIR, a later run would try only those."
	if summary.Resumable {
		again = "Run the same command later to try them again."
	}
	for _, given := range []struct{ reason, what string }{
		{extensions.ReasonGaveUp, "their host was down or kept refusing. --give-up-after waits longer."},
		{extensions.ReasonBlocked, "their host answers 403 to everything. Ask its owner, or lower --rate."},
		{extensions.ReasonChallenge, "their host sends a bot check, which is never solved. Ask its owner to let you in."},
	} {
		if n := summary.FailedBy[given.reason]; n > 0 {
			fmt.Fprintf(w, "  URLs given up on: %d, because %s %s\n", n, given.what, again)
		}
	}
}

func writeWasted(w io.Writer, summary crawler.Summary) {
	if len(summary.Wasted) == 0 || summary.SkipsTraps {
		return
	}
	fmt.Fprintln(w, "  These kinds of URL held nothing new. --skip-traps leaves them out, and so does each --exclude:")
	for _, kind := range summary.Wasted {
		fmt.Fprintf(w, "    %d requests for %s (%s)\n      --exclude '%s'\n",
			kind.Requests, safetext.Clean(kind.Host+kind.Pattern, 512), kind.Evidence, safetext.Clean(kind.Exclude, 4096))
	}
}

func byReason(counts map[string]int) string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		if counts[reason] > 0 {
			parts = append(parts, fmt.Sprint(reason, " ", counts[reason]))
		}
	}
	if parts == nil {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

func sum(counts map[string]int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}
