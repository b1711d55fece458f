package collyhook

import (
	"cmp"
	"net/http"

	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/limits"
)

// pageHop is one hop of a page. Without a visit it is a plain clone's, whose settings we cannot see.
type pageHop struct {
	req   *http.Request
	visit *visit
	turn  *limits.Turn // nil unless it was taken ahead
	// The rest is what the steps have found.
	endTurn func()
	landed  *http.Request
	allowed bool
}

func (p *pageHop) mayStopAtHeaders() bool {
	return p.visit == nil && isCollysPage(p.req) || p.visit != nil && p.visit.watchesHeaders
}

func (p *pageHop) found(findings fetch.Findings) {
	p.endTurn, p.landed, p.allowed = findings.EndTurn, findings.Landed, findings.RobotsAllowed
	if p.visit != nil {
		p.visit.Findings = findings
	}
}

func (p *pageHop) send(chain fetch.Chain) (resp *http.Response, err error) {
	req, v, options := p.req, p.visit, fetch.PageOptions{ReadsErrorPages: true}
	if v != nil {
		options, chain.Transport = v.options, proxyReporter{v.request, chain.Transport}
	}
	sent := chain.WithoutJarCookies(req)
	otherHost := v != nil && v.job != nil && req.Response == nil && v.request.Host != req.Host
	if otherHost { // Colly would ignore what OnRequest has set
		sent = sent.WithContext(sent.Context())
		sent.Host = v.request.Host
	}
	if p.turn != nil {
		sent = sent.WithContext(limits.WithTurn(sent.Context(), p.turn))
		options.NeedsNoTurn = p.turn.Cancel
		defer p.turn.Cancel() // if the request never needed it
	}
	steps := func(longRead func(*http.Response, fetch.Findings) error) (*http.Response, error) {
		options.LongRead = longRead
		resp, findings, err := chain.Page(sent, options)
		if p.found(findings); err == nil && req.Method != http.MethodHead {
			mendGzip(resp)
		}
		return resp, err
	}
	if p.mayStopAtHeaders() && !chain.Settings().OptOutsFirst {
		resp, err = sendPausing(p.found, steps)
	} else {
		resp, err = steps(nil)
	}
	if err != nil {
		return nil, err
	}
	if otherHost {
		resp.Header.Del("Set-Cookie") // the jar has them for that Host, and the client would also file them under the URL's
	}
	resp.Request = cmp.Or(p.landed, req)
	if v != nil {
		v.paused, _ = resp.Body.(*pausedPage)
	}
	if v != nil && v.cached && p.allowed && resp.Header != nil {
		resp.Header.Set(robotsCheckedHeader, "1")
	}
	return resp, nil
}
