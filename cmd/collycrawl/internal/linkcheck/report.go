package linkcheck

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/secret"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// Link is the line of --json for one target. Fields are only ever added.
type Link struct {
	URL string `json:"url"`
	verdict
	FinalURL string   `json:"final_url,omitempty"`
	FoundOn  []string `json:"found_on"`

	target *target
}

// shownInFull gives a URL of the folder as its path.
func (c *Check) shownInFull(address string) string {
	if c.Folder != "" && strings.HasPrefix(address, folderOrigin+"/") {
		return address[len(folderOrigin):]
	}
	return address
}

var userInfo = regexp.MustCompile(`//[^/@\s]*@`)

// shown returns a URL without its secrets, as text that is safe to print.
func (c *Check) shown(address string) string {
	address = userInfo.ReplaceAllString(c.shownInFull(address), "//") // only one that does not parse still has it
	return safetext.Clean(secret.Hide(address), urls.MaxLength)
}

// links returns every target with its verdict, in the order of their URLs.
func (c *Check) links() (links []Link) {
	for _, to := range c.targets {
		link := Link{URL: to.url, verdict: to.judge(), target: to}
		if to.fragment != "" {
			link.URL += "#" + to.fragment
		}
		if link.URL = c.shown(link.URL); to.final != nil {
			link.FinalURL = c.shown(to.final.url)
		}
		links = append(links, link)
	}
	slices.SortFunc(links, func(a, b Link) int { return strings.Compare(a.URL, b.URL) })
	return links
}

// Outcome is how a check has ended.
type Outcome struct {
	Broken int
	// Gaps says why the site was not checked whole, if it was not.
	Gaps []string
}

// Report writes the result: one JSON line for each target, or a text for a person.
func (c *Check) Report(w io.Writer, asJSON bool) (Outcome, error) {
	for i, page := range c.pages {
		c.pages[i] = c.shown(page)
	}
	out, links, counts := bufio.NewWriter(w), c.links(), map[string]int{}
	for _, link := range links {
		counts[link.Result]++
	}
	if asJSON {
		c.writeJSON(out, links)
	} else {
		c.writeGroup(out, "Broken", links, func(l Link) bool { return l.Result == Broken })
		c.writeGroup(out, "Could not be checked", links, func(l Link) bool { return l.Result == Unchecked && l.Reason != reasonExcluded })
		c.writeGroup(out, "Moved for good, and worth updating", links, func(l Link) bool { return l.Result == OK && l.target.permanent && !l.target.named })
		fmt.Fprintf(out, "%d links: %d ok, %d broken, %d unchecked\n", len(links), counts[OK], counts[Broken], counts[Unchecked])
	}
	return Outcome{counts[Broken], c.gaps}, out.Flush()
}

// writeJSON leaves an error to the writer's Flush.
func (c *Check) writeJSON(out *bufio.Writer, links []Link) {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for _, link := range links {
		link.FoundOn = []string{}
		for _, source := range c.sourcesOf(link.target) {
			link.FoundOn = append(link.FoundOn, source.Page)
		}
		_ = encoder.Encode(link)
	}
}

func (c *Check) writeGroup(out io.Writer, title string, links []Link, belongs func(Link) bool) {
	// What is wrong with a document is said once, and not for each of its fragments.
	var entries []Link
	targets := map[string][]*target{}
	for _, link := range links {
		if !belongs(link) {
			continue
		}
		if link.Reason != reasonMissingFragment {
			link.URL = c.shown(link.target.url)
		}
		if targets[link.URL] = append(targets[link.URL], link.target); len(targets[link.URL]) == 1 {
			entries = append(entries, link)
		}
	}
	if entries == nil {
		return
	}
	fmt.Fprintf(out, "%s\n\n", title)
	for _, link := range entries {
		fmt.Fprint(out, "  ", link.URL)
		if link.FinalURL != "" {
			fmt.Fprint(out, " -> ", link.FinalURL)
		}
		if link.Reason != "" {
			fmt.Fprint(out, "  ", link.Reason)
		}
		if link.Status >= http.StatusMultipleChoices {
			fmt.Fprintf(out, " (%d)", link.Status)
		}
		fmt.Fprintln(out)
		for _, source := range c.sourcesOf(targets[link.URL]...) {
			fmt.Fprintf(out, "      on %s  %q\n", source.Page, source.Text)
		}
	}
	fmt.Fprintln(out)
}
