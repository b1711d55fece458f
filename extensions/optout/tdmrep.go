package optout

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"github.com/collycrawl/collycrawl/internal/fetch/fetchcache"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/fetch/sidefile"
	"github.com/collycrawl/collycrawl/internal/text/pathpattern"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// maxTDMRepSize is the size in bytes of the largest tdmrep.json that is read.
const maxTDMRepSize = 512 << 10

// TDMRep is a site's /.well-known/tdmrep.json. It never changes, so it is safe
// for concurrent use. A nil *TDMRep reserves nothing.
type TDMRep struct{ rules []tdmRule }

type tdmRule struct {
	location pathpattern.Pattern
	claim    tdmClaim
}

// parseTDMRep leaves out an entry that lacks a location, or a reservation of 0 or 1. The others hold.
func parseTDMRep(data []byte) (*TDMRep, error) {
	if len(data) > maxTDMRepSize {
		return nil, fmt.Errorf("larger than the limit of %d KiB", maxTDMRepSize>>10)
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // never fails
	var entries []json.RawMessage
	var syntax *json.SyntaxError
	if err := json.Unmarshal(text, &entries); errors.As(err, &syntax) {
		return nil, fmt.Errorf("not valid JSON at byte %d: %s", syntax.Offset, safetext.Clean(syntax.Error(), 100))
	} else if err != nil || entries == nil {
		return nil, errors.New("not a JSON array of rules")
	}
	file := &TDMRep{}
	for _, entry := range entries {
		location, claim := parseTDMEntry(entry)
		if location == "" || claim.reservation == "" {
			continue
		}
		file.rules = append(file.rules, tdmRule{pathpattern.NewPattern(location), claim})
		// Some editors save "é" as "e" and an accent, which few URLs do.
		if composed := norm.NFC.String(location); composed != location {
			file.rules = append(file.rules, tdmRule{pathpattern.NewPattern(composed), claim})
		}
	}
	return file, nil
}

func parseTDMEntry(data []byte) (location string, claim tdmClaim) {
	var entry struct {
		Location    string          `json:"location"`
		Reservation json.RawMessage `json:"tdm-reservation"` // 1, or by mistake "1"
		Policy      string          `json:"tdm-policy"`
	}
	_ = json.Unmarshal(data, &entry) // a field of the wrong type stays empty
	if value, err := strconv.ParseFloat(strings.Trim(string(entry.Reservation), `" `), 64); err == nil && (value == 0 || value == 1) {
		claim.reservation = strconv.Itoa(int(value))
	}
	claim.addPolicy(entry.Policy)
	return strings.TrimSpace(entry.Location), claim
}

// claimFor returns the first rule that matches path. In robots.txt it would be the longest.
func (t *TDMRep) claimFor(path string) tdmClaim {
	if t == nil {
		return tdmClaim{}
	}
	target := pathpattern.NewPath(cmp.Or(path, "/"))
	for _, rule := range t.rules {
		if rule.location.Match(target) {
			return rule.claim
		}
	}
	return tdmClaim{}
}

// size returns about how many bytes of memory the rules take.
func (t *TDMRep) size() int {
	const ruleSize = 3 * 16 // three string headers
	size := cap(t.rules) * ruleSize
	for _, rule := range t.rules {
		size += len(rule.location) + len(rule.claim.policy)
	}
	return size
}

const (
	tdmRepPath = "/.well-known/tdmrep.json"

	tdmRepLifetime  = 24 * time.Hour
	failureLifetime = time.Minute
	bodyTimeout     = 10 * time.Second
	maxCacheBytes   = 16 << 20
)

// TDMRepCache fetches and keeps the tdmrep.json of each origin, in at most
// 16 MiB. It is safe for concurrent use, and needs no closing.
type TDMRepCache struct {
	origins *fetchcache.Cache[tdmRepOutcome]
}

type tdmRepOutcome struct {
	file *TDMRep
	err  error
}

// NewTDMRepCache returns an empty cache.
func NewTDMRepCache() *TDMRepCache {
	return &TDMRepCache{fetchcache.New[tdmRepOutcome](maxCacheBytes)}
}

// For returns the tdmrep.json of req's origin, or nil and no error if the site
// has none. However many callers ask, it is fetched once in 24 hours, through
// transport or, if that is nil, http.DefaultTransport.
//
// The fetch carries req's context values and its headers, less those about one
// request; after a redirect to another origin, only User-Agent. It follows five
// redirects and gives the body 10 seconds. The wait for headers is bounded by
// transport and req's context.
//
// A file that is broken, too large, too slow or unreachable gives nil and an
// error that says why. TDMRep counts that as not implemented, so callers may go
// on. The same error is returned for 24 hours if the file is at fault, and for
// a minute otherwise. Nothing is kept when req's context ends, or when
// transport's error has a method Deferred() bool that returns true.
func (c *TDMRepCache) For(req *http.Request, transport http.RoundTripper) (*TDMRep, error) {
	origin := urls.Origin(req.URL)
	if outcome, ok := c.origins.Peek(origin); ok {
		return outcome.file, outcome.err
	}
	own := retry.ClientKey(req.Context(), origin)
	if outcome, ok := c.origins.Peek(own); ok {
		return outcome.file, outcome.err
	}
	first := sidefile.NewRequest(req, tdmRepPath) // now, since the fetch may outlive this call
	outcome, err := c.origins.Get(req.Context(), origin, func(ctx context.Context, _ tdmRepOutcome) fetchcache.Result[tdmRepOutcome] {
		file, lifetime, err := fetchTDMRep(first.WithContext(ctx), transport)
		size := len(origin)
		if errors.Is(err, errOwnAnswer) {
			c.origins.Put(own, fetchcache.Result[tdmRepOutcome]{Size: len(own), Lifetime: lifetime})
			return fetchcache.Result[tdmRepOutcome]{} // other clients fetch for themselves
		}
		if err != nil {
			err = sidefile.Failure(origin+tdmRepPath, err)
			size += 2 * len(err.Error())
		} else if file != nil {
			size += file.size()
		}
		return fetchcache.Result[tdmRepOutcome]{Value: tdmRepOutcome{file, err}, Size: size, Lifetime: lifetime}
	})
	return outcome.file, cmp.Or(err, outcome.err)
}

var errOwnAnswer = errors.New("this client is not given the file")

// fetchTDMRep returns the file or a failure, and how long that answer holds.
func fetchTDMRep(req *http.Request, transport http.RoundTripper) (*TDMRep, time.Duration, error) {
	resp, body, err := sidefile.Fetcher{Transport: transport, MaxSize: maxTDMRepSize, BodyTimeout: bodyTimeout}.Fetch(req)
	switch {
	case retry.Deferral(err) != nil, retry.IsIsolated(err):
		return nil, 0, err
	case errors.Is(err, redirect.ErrBad):
		return nil, tdmRepLifetime, err
	case err != nil:
		return nil, failureLifetime, err
	}
	switch status := resp.StatusCode; {
	case status == http.StatusTooManyRequests, status == http.StatusRequestTimeout, status < 200, status >= 500:
		return nil, failureLifetime, fmt.Errorf("the server answered %d", status)
	case retry.IsOwnAnswer(resp):
		return nil, tdmRepLifetime, errOwnAnswer
	case status >= 400, status == http.StatusNoContent:
		return nil, tdmRepLifetime, nil
	}
	file, err := parseTDMRep(body)
	return file, tdmRepLifetime, err
}
