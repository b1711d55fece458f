package collyhook

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// RoundTrip is where every request of the client arrives.
func (b *binding) RoundTrip(req *http.Request) (*http.Response, error) {
	h, first := b.hook, redirect.First(req)
	chain, err := b.chain()
	switch {
	case urls.IsWeb(req.URL):
		if err == nil && req.Context().Value(insideKey{h.Root()}) != nil {
			return chain.Transport.RoundTrip(req)
		}
	case h.guard.Load() != nil && urls.IsWeb(first.URL):
		skip := &fetch.Skip{URL: safetext.URL(req.URL), Reason: fetch.ReasonPrivateAddress, Evidence: "a redirect leaves the web"}
		h.ReportSkip(req.URL, skip)
		err = h.Settings().Publish(skip)
	default:
		return b.ownTransport().RoundTrip(req)
	}
	if err := h.reentry.stopInTransport(req); err != nil {
		attempt.Abandon(req)
		return nil, err
	}

	v := h.visits.byFirstHop(first)
	if v != nil && v.job == nil && req == first {
		v.begun = true
		h.begin(v.id, first)
	}
	if isCollysRobotsCheck(first) && err == nil {
		return chain.Unchecked(chain.WithoutJarCookies(req))
	}
	returned := false
	defer func() {
		if !returned {
			h.panicked(first, v)
		}
	}()
	page := &pageHop{req: req, visit: v}
	if v != nil {
		page.turn = v.turn
	} else {
		page.turn, _ = h.cloneTurns.Get(first.URL)
	}
	var resp *http.Response
	switch {
	case err != nil:
		attempt.Abandon(req)
	case v != nil && v.job != nil:
		resp, err = v.job.sendHop(chain, page)
	default:
		resp, err = page.send(chain)
	}
	returned = true
	switch {
	case err != nil:
		return b.failed(first, req, v, err)
	case redirect.Is(resp):
	case !isCollysPage(first): // the program's own use of the client, which may never close the body
		h.ended(first, first, nil, resultOf(first.Method, resp.StatusCode), nil)
	default:
		body := &pageBody{ReadCloser: resp.Body, hook: h, visit: v, first: first, resp: resp}
		if page.mayStopAtHeaders() && page.endTurn != nil {
			body.unread = time.AfterFunc(turnKeptForHeaders, page.endTurn)
		}
		if resp.Body = body; v != nil {
			v.body = body
		}
	}
	return resp, nil
}

// failed ends a request with err or, on a plain clone, with the refusal that err stands for.
func (b *binding) failed(first, req *http.Request, v *visit, err error) (*http.Response, error) {
	if v == nil && isCollysPage(first) {
		if refusal := refusalForClone(first, req, err); refusal != nil {
			b.hook.ended(first, req, nil, Classify(err), err)
			return refusal, nil
		}
	}
	b.hook.ended(first, first, v, Classify(err), err)
	return nil, err
}

// isCollysRobotsCheck reports whether req comes from Colly's own check, if the user has it on.
func isCollysRobotsCheck(req *http.Request) bool {
	return req.URL.Path == "/robots.txt" && !isCollysPage(req)
}

func isCollysPage(req *http.Request) bool { return req.Context().Value(colly.CheckRevisitKey) != nil }

// sendHop is send for a job. It tells the queue where the job's redirects end, so that no page is delivered twice.
func (j *Job) sendHop(chain fetch.Chain, page *pageHop) (resp *http.Response, err error) {
	req := page.req
	at := j.Request.URL // a callback may have changed that of the first hop
	if req.Response != nil {
		at, j.FinalURL = req.URL, safetext.URL(req.URL)
	}
	isGet := req.Method == http.MethodGet
	switch {
	case j.mayHaveArrived:
		err = ErrInterrupted
	case req.Response != nil && isGet && j.isDuplicate(at):
		err = &colly.AlreadyVisitedError{Destination: req.URL}
	}
	if err != nil {
		attempt.Abandon(req)
		return nil, err
	}
	j.Task.Unsafe, j.Status = !retry.Repeatable(redirect.First(req), j.hook.Settings().Repeatable), 0
	if resp, err = page.send(chain.Paced()); err == nil {
		j.Status = resp.StatusCode
	}
	if page.landed != nil {
		at, j.FinalURL = page.landed.URL, safetext.URL(page.landed.URL)
	}
	// The page that a form leads to is that form's answer, and no other job's.
	if req.Context().Err() != nil || err == nil && redirect.Is(resp) || j.Request.Method != "" {
		return resp, err
	}
	if j.Task.Arrive(j.Key(at), false); j.Status/100 == 2 && j.Status != http.StatusPartialContent {
		resp.Body = &claimedBody{ReadCloser: resp.Body, job: j, at: at}
	}
	return resp, err
}

func (j *Job) isDuplicate(at *url.URL) bool {
	return !j.Revisits && j.Request.Method == "" && j.Task.Fetched(j.Key(at))
}

// claimedBody makes a page its job's once it is read or left unread on purpose. If it
// breaks off or is too large, another job with the same page is no duplicate.
type claimedBody struct {
	io.ReadCloser
	job   *Job
	at    *url.URL
	ended bool
}

func (b *claimedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.ended = err != nil; err == io.EOF && !b.job.Task.Arrive(b.job.Key(b.at), true) && !b.job.Revisits {
		err = &colly.AlreadyVisitedError{Destination: b.at}
	}
	return n, err
}

func (b *claimedBody) Close() error {
	if !b.ended {
		b.job.Task.Arrive(b.job.Key(b.at), true)
	}
	return b.ReadCloser.Close()
}

// redirectWatch stands around a client's CheckRedirect. A request that is stopped
// there ends without the transport's knowledge.
type redirectWatch struct {
	hook *Hook
	next func(*http.Request, []*http.Request) error
}

var anyRedirectWatch = redirectWatch{}.check

func (h *Hook) watchRedirects(client *http.Client) {
	if next := client.CheckRedirect; next != nil && !sameMethod(next, anyRedirectWatch) {
		client.CheckRedirect = redirectWatch{h, next}.check
	}
}

func (w redirectWatch) check(req *http.Request, via []*http.Request) error {
	if req == nil { // see ownClient
		return w
	}
	if len(via) == 0 || isCollysRobotsCheck(via[0]) {
		return w.next(req, via)
	}
	v := w.hook.visits.byFirstHop(via[0])
	returned := false
	defer func() {
		if !returned && req.Response != nil { // net/http would leave the body open, and with it the host's turn
			_ = req.Response.Body.Close()
			w.hook.panicked(via[0], v)
		}
	}()
	if v != nil && v.job != nil { // the queue knows which pages were read; Colly would also refuse a hop that two chains pass through
		*req = *req.WithContext(context.WithValue(req.Context(), colly.CheckRevisitKey, false))
	}
	err := w.next(req, via)
	returned = true
	if err == nil {
		return nil
	}
	if outOfScope(err) {
		w.hook.logOutOfScope(req.URL)
	}
	if errors.Is(err, http.ErrUseLastResponse) && req.Response != nil {
		w.hook.ended(via[0], via[len(via)-1], v, resultOf(via[0].Method, req.Response.StatusCode), nil)
	} else {
		w.hook.ended(via[0], via[0], v, Classify(err), err)
	}
	return err
}
