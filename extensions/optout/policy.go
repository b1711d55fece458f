package optout

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/collycrawl/collycrawl/internal/text/inflate"
	"github.com/collycrawl/collycrawl/internal/text/peek"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/textenc"
)

// Policy decides which signals skip a page. The zero value skips on unscoped
// noai, noimageai, noml and tdm-reservation: 1, and if both AI uses are refused. It is safe for concurrent use.
type Policy struct {
	// Agents are the crawler's names. Directives scoped to any of them apply.
	Agents []string
	// Purposes switch on Content-Signal, Content-Usage and, for the two AI
	// purposes, tdmrep.json. Search implies RespectNoindex.
	Purposes []Purpose
	// RespectNoindex makes noindex and none skip.
	RespectNoindex bool
	// IgnoreAI stops noai, noimageai, noml and tdm-reservation from skipping; they
	// are still reported. Content-Signal and Content-Usage then refuse only a purpose.
	IgnoreAI bool
}

// Site is what a site's own files say, and the page to look up in them.
// The zero value is a site that has no such files.
type Site struct {
	// Path is the page's escaped path and query, as url.URL.RequestURI gives it.
	Path string
	// ContentSignals and ContentUsage are the values of those lines in the
	// crawler's robots.txt group, as a robots.Verdict has them.
	ContentSignals, ContentUsage []string
	// TDMRep is the site's tdmrep.json, or nil. [TDMRepCache.For] fetches it,
	// which is of use only if [Policy.NeedsTDMRep].
	TDMRep *TDMRep
}

// NeedsTDMRep reports whether tdmrep.json bears on one of the policy's purposes.
func (p Policy) NeedsTDMRep() bool { return p.has(AIInput) || p.has(AITrain) }

// BeforeRequest returns the signals in robots.txt. If one skips, the page need
// not be requested. It leaves out tdmrep.json, which the page can override.
func (p Policy) BeforeRequest(site Site) Signals {
	signals := p.appendPreferences(nil, ContentSignal, SourceRobots, contentSignalFor(site.ContentSignals, site.Path))
	return p.skipIfNoAI(p.appendPreferences(signals, ContentUsage, SourceRobots, contentUsageFor(site.ContentUsage, site.Path)))
}

// Page returns all signals of a page that is in memory. The body is as it was
// sent: in any charset, and compressed if the header says so.
func (p Policy) Page(site Site, header http.Header, body []byte) Signals {
	var meta pageMeta
	if isHTML(header, body) {
		meta = readMeta(header, body, p.Agents, maxScanSize)
	}
	return p.afterBody(p.beforeBody(site, header), site, header, meta)
}

// beforeBody reads robots.txt and the header, less TDMRep, which cannot be
// judged until the meta tags are known.
func (p Policy) beforeBody(site Site, header http.Header) Signals {
	var found directives
	for _, line := range header["X-Robots-Tag"] {
		found |= parseDirectives(line, p.Agents)
	}
	signals := p.appendDirectives(p.BeforeRequest(site), SourceHeader, found)
	// Neither field has a path in a header, and the lines of each are one list.
	if lines := header["Content-Signal"]; lines != nil {
		signals = p.appendPreferences(signals, ContentSignal, SourceHeader, parseContentSignal(strings.Join(lines, ",")))
	}
	if lines := header["Content-Usage"]; lines != nil {
		signals = p.appendPreferences(signals, ContentUsage, SourceHeader, parseContentUsage(strings.Join(lines, ",")))
	}
	return p.skipIfNoAI(signals)
}

// afterBody adds the meta tags and TDMRep to the signals from beforeBody.
func (p Policy) afterBody(signals Signals, site Site, header http.Header, meta pageMeta) Signals {
	signals = p.appendDirectives(signals, SourceMeta, meta.directives)
	return p.appendTDM(signals, meta.tdm, headerClaim(header), site.TDMRep.claimFor(site.Path))
}

func (p Policy) appendDirectives(signals Signals, source string, found directives) Signals {
	add := func(directive directives, name string, skips bool) {
		if found&directive != 0 {
			signals = append(signals, Signal{Name: name, Source: source, Skips: skips})
		}
	}
	add(noAI, NoAI, !p.IgnoreAI)
	add(noImageAI, NoImageAI, !p.IgnoreAI)
	add(noML, NoML, !p.IgnoreAI)
	add(noIndex, NoIndex, p.RespectNoindex || p.has(Search))
	add(noFollow, NoFollow, false)
	return signals
}

func (p Policy) has(purpose Purpose) bool { return slices.Contains(p.Purposes, purpose) }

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
	if purpose := Purpose(strings.ToLower(strings.TrimSpace(name))); slices.Contains(purposes, purpose) {
		return purpose, nil
	}
	return "", fmt.Errorf("unknown purpose %q: use %s, %s or %s", safetext.Clean(name, 40), Search, AIInput, AITrain)
}

const (
	// maxScanSize is how many bytes of a page are searched for meta tags, unless Response is given another limit.
	maxScanSize = 10 << 20
	// sniffSize is how many bytes tell whether a body with no Content-Type is HTML.
	sniffSize = 512
	// zstd yields nothing before its first block, of up to 128 KiB, is whole.
	encodedSniffSize = 132 << 10
)

// Response returns the signals of a live response.
//
// The body is left unread if the headers settle that the page is skipped, or if
// it is not HTML; without a Content-Type, its start is read to find that out.
// A reservation in a header or tdmrep.json does not settle it for HTML, where a
// meta tag can lift it.
//
// Otherwise Response searches the first maxBytes of the body, or 10 MiB if
// maxBytes is not positive, inflating to at most the larger of the two. It
// replaces resp.Body with one that yields exactly the bytes that were sent.
//
// An error from reading the body is returned as it is, with no signals.
// The caller closes resp.Body in every case.
func (p Policy) Response(site Site, resp *http.Response, maxBytes int64) (Signals, error) {
	signals := p.beforeBody(site, resp.Header)
	if _, settled := signals.Skip(); settled || !mayBeHTML(resp.Header) || resp.Body == nil || resp.Body == http.NoBody ||
		resp.StatusCode == http.StatusSwitchingProtocols {
		return p.afterBody(signals, site, resp.Header, pageMeta{}), nil
	}
	if maxBytes <= 0 {
		maxBytes = maxScanSize
	}
	body := peek.NewBody(resp.Body)
	defer func() { resp.Body = body }() // not before: a Close would free the bytes under the scan

	needed := int64(sniffSize)
	if resp.Header.Get("Content-Encoding") != "" {
		needed = encodedSniffSize
	}
	page, err := body.Peek(min(needed, maxBytes))
	var meta pageMeta
	if isHTML(resp.Header, page) {
		page, err = body.Peek(maxBytes)
		meta = readMeta(resp.Header, page, p.Agents, max(maxBytes, maxScanSize))
	}
	if err != nil {
		return nil, err
	}
	return p.afterBody(signals, site, resp.Header, meta), nil
}

// mediaType returns the Content-Type in lower case, less its parameters.
func mediaType(header http.Header) string {
	media, _, _ := strings.Cut(header.Get("Content-Type"), ";")
	return strings.ToLower(media)
}

// mayBeHTML includes text/xml, as which XHTML is also served.
func mayBeHTML(header http.Header) bool {
	media := mediaType(header)
	return header.Get("Content-Type") == "" || strings.Contains(media, "html") || strings.Contains(media, "text/xml")
}

// isHTML goes by the Content-Type, or without one by the start of the body.
func isHTML(header http.Header, start []byte) bool {
	if header.Get("Content-Type") != "" {
		return mayBeHTML(header)
	}
	start = inflate.Start(header, start, sniffSize)
	return strings.HasPrefix(strings.TrimSpace(textenc.Decode(start[:min(len(start), sniffSize)])), "<")
}
