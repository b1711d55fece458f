package robots

import (
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/internal/text/pathpattern"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// test judges a path at origin, which is nil if it is not known.
func (f *File) test(origin *url.URL, pathAndQuery string, agents []string) Verdict {
	v := Verdict{Decision: Allowed, Sitemaps: f.sitemaps, Truncated: f.truncated}
	if f.truncated {
		v.Note = noteTruncated
	}
	pathAndQuery, _, _ = strings.Cut(pathAndQuery, "#")
	path := pathpattern.NewPath("/" + strings.TrimPrefix(pathAndQuery, "/"))
	g := group{name: f.chooseName(agents), hasRules: true} // what stands before the first agent binds nobody
	var best directive
	var bestGroup group
	for line := range strings.Lines(f.directives) {
		switch d, rest := readKey(line); d.field {
		case fieldUserAgent:
			if g.hasRules {
				v.addSignals(g)
				g = group{name: g.name}
			}
			if g.addAgent(d.withRest(rest)); v.GroupLine == 0 {
				v.Group, v.GroupLine = g.ownName(), g.own.line
			}
		case fieldAllow, fieldDisallow:
			g.hasRules, g.listEnded = true, true
			if g.applies() && pathAndQuery != robotsPath && d.outranks(best) && pathpattern.Pattern(d.key).Match(path) {
				if d = d.withRest(rest); d.site == "" || d.site.covers(origin) {
					best, bestGroup = d, g
				}
			}
		case fieldCrawlDelay, fieldRequestRate:
			if g.listEnded = true; g.inList {
				delay, _ := strconv.ParseInt(d.key, 10, 64)
				v.CrawlDelay = max(v.CrawlDelay, time.Duration(delay))
			}
		case fieldContentSignal:
			g.signals = append(g.signals, d.withRest(rest).value)
		case fieldContentUsage:
			g.usage = append(g.usage, d.withRest(rest).value)
		}
	}
	v.addSignals(g)
	if best.key != "" {
		v.decideBy(best, bestGroup, origin)
	}
	return v
}

// addSignals takes the signals of a group that has ended. They hold for all its agents, even those below them.
func (v *Verdict) addSignals(g group) {
	if g.applies() {
		v.ContentSignals = append(v.ContentSignals, g.signals[:min(len(g.signals), maxSignals-len(v.ContentSignals))]...)
		v.ContentUsage = append(v.ContentUsage, g.usage[:min(len(g.usage), maxSignals-len(v.ContentUsage))]...)
	}
}

// decideBy fills in v from the deciding rule and its group.
func (v *Verdict) decideBy(rule directive, g group, origin *url.URL) {
	v.Rule, v.Line, v.Group, v.GroupLine = printable("Allow: "+rule.value), rule.line, g.ownName(), g.own.line
	if rule.field == fieldDisallow {
		v.Decision, v.Rule = Refused, printable("Disallow: "+rule.value)
	}
	if g.own.line < g.heading.line {
		v.Note = fmt.Sprintf("The rule stands under %q (line %d), but only Allow and Disallow end a group, so RFC 9309 joins that line to %q (line %d).",
			printable("User-agent: "+g.heading.value), g.heading.line, "User-agent: "+v.Group, v.GroupLine)
	} else if rule.site != "" && origin == nil {
		v.Note = noteAssumedHost
	}
}

// group is what one crawler has read so far of a run of User-agent lines and what stands under it.
type group struct {
	name           string    // the crawler's, in lower case
	own            directive // the last User-agent line with that name, if any
	hasRules       bool      // so the next User-agent line starts a new group
	signals, usage []string

	// A delay binds only the list of agents above it. Like a rule, it ends that
	// list, although it does not end the group.
	inList, listEnded bool

	// heading starts the last unbroken run of User-agent lines, which is what a person takes the rules to belong to.
	heading  directive
	lastLine int
}

func (g *group) addAgent(d directive) {
	if g.listEnded || d.line > g.lastLine+1 {
		g.heading = d
	}
	g.inList, g.listEnded, g.lastLine = g.inList && !g.listEnded, false, d.line
	if d.key == g.name {
		g.own, g.inList = d, true
	}
}

func (g *group) applies() bool { return g.own.line > 0 }

// ownName returns the crawler's name as the group spells it.
func (g *group) ownName() string { return printable(groupName(g.own.value)) }

const noteAssumedHost = "The rule is a whole URL, and its host was taken to be this site's."

// urlSyntax splits a rule such as "https://example.com/private" into scheme,
// host, port and pattern. The scheme may be missing.
var urlSyntax = regexp.MustCompile(`^((?i:https?\*?|\*)://|//)?([\pL\pN*_.-]{1,253}|\[[\da-fA-F:.]{2,45}\])(:\d{1,5})?([/?].*)?$`)

// site is the host that a rule names, which may hold "*" and have a port. It starts
// with "//" if the rule has no scheme, as in "old.site/a", which could as well be a path.
type site string

// cutSite splits a rule that looks like a URL into its site and its pattern.
func cutSite(value string) (_ site, pattern string, ok bool) {
	if strings.HasPrefix(value, "/") && !strings.HasPrefix(value, "//") {
		return "", "", false // a plain path needs no regular expression
	}
	parts := urlSyntax.FindStringSubmatch(value)
	if parts == nil {
		return "", "", false
	}
	scheme, host, port := parts[1], urls.HostName(parts[2]), parts[3]
	if host == "" {
		return "", "", false
	}
	if port == ":80" || port == ":443" {
		port = ""
	}
	if !strings.Contains(scheme, ":") {
		if strings.Contains(host, "*") {
			return "", "", false // a pattern such as "*.pdf"
		}
		host = "//" + host
	}
	return site(host + port), "/" + strings.TrimPrefix(parts[4], "/"), true
}

// covers reports whether a rule for s binds the URLs of origin. The scheme and a
// "www." do not count, since sites serve one file under all of those. With a nil
// origin, a rule with a scheme is taken to name the file's own host.
func (s site) covers(origin *url.URL) bool {
	authority, maybePath := strings.CutPrefix(string(s), "//")
	if origin == nil {
		return !maybePath
	}
	named := url.URL{Host: authority}
	if named.Port() != "" && named.Port() != origin.Port() {
		return false
	}
	host := strings.TrimPrefix(urls.Host(origin), "www.")
	bare, _ := path.Match(named.Hostname(), host)
	withWWW, _ := path.Match(named.Hostname(), "www."+host)
	return bare || withWWW
}

// Decision says whether a URL may be fetched.
type Decision int

const (
	// Unknown means that robots.txt could not be read. Do not fetch the URL.
	Unknown Decision = iota
	// Allowed means that the URL may be fetched.
	Allowed
	// Refused means that a rule forbids the URL.
	Refused
)

// String returns "unknown", "allowed" or "refused".
func (d Decision) String() string {
	switch d {
	case Allowed:
		return "allowed"
	case Refused:
		return "refused"
	default:
		return "unknown"
	}
}

// Verdict is what a robots.txt says about one URL to one crawler.
//
// Rule, Group, Note and Err are safe to print. The slices hold the site's text
// as it was sent; they are shared between verdicts and must not be changed.
type Verdict struct {
	Decision Decision

	// Rule is the deciding line, tidied, such as "Disallow: /private", and Line
	// its number. They are empty and 0 if no rule matched.
	Rule string
	Line int

	// Group is the name of the group that applies, as the file spells it: "*",
	// an agent, or "" if there is none. GroupLine is its User-agent line; of
	// several, the one that the deciding rule belongs to.
	Group     string
	GroupLine int

	// Note is a sentence that explains a verdict which might surprise.
	Note string
	// Truncated reports that the file was longer than MaxSize.
	Truncated bool

	// CrawlDelay is the slowest of the Crawl-delay and Request-rate lines that
	// stand under the crawler's name. It is not capped, and can be the longest
	// Duration there is.
	CrawlDelay time.Duration
	// Sitemaps holds the file's first 10,000 distinct Sitemap values. Some sites
	// give relative URLs.
	Sitemaps []string
	// ContentSignals and ContentUsage hold the values of the group's first 1,000
	// Content-Signal and Content-Usage lines.
	ContentSignals, ContentUsage []string

	// Err says why the Decision is Unknown, or would be without Client.FailOpen.
	// If a fetch failed, RetryAt is when the next one can be made.
	Err     error
	RetryAt time.Time
}
