package render

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"

	"github.com/collycrawl/collycrawl/internal/text/inflate"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

var (
	errTooManyRequests = fmt.Errorf("the page makes more than %d requests", maxRequests)
	errTooManyBytes    = fmt.Errorf("the page loads more than %d MiB", maxBytes>>20)
)

// intercept decides what becomes of a request that the browser has paused. It needs t.mu.
func (t *tab) intercept(e *fetch.EventRequestPaused) {
	req, body, err := t.requestOf(e)
	isNavigation := e.ResourceType == network.ResourceTypeDocument && string(e.FrameID) == string(t.target.TargetID)
	switch {
	case isNavigation && !t.traffic.served:
		t.traffic.served = true
		header := t.doc.Header.Clone()
		header.Del("Content-Disposition")
		t.answering.Go(func() { t.fulfil(e, http.StatusOK, header, t.doc.source) })
	case err != nil, isNavigation && e.NetworkID == "": // the second is a download
		t.refuse(e)
	case isNavigation:
		t.navigate(e, req)
	case req.Method == http.MethodOptions && req.Header.Get("Access-Control-Request-Method") != "":
		t.answering.Go(func() { t.fulfil(e, http.StatusNoContent, preflightAnswer(req), nil) })
	case t.isUseless(req):
		t.refuse(e)
	case t.mayChangeSite(req):
		t.traffic.fail(req.Method, e.Request.URL, errOnlyGet)
		t.refuse(e)
	default:
		t.forward(e, req, body)
	}
}

func (t *tab) requestOf(e *fetch.EventRequestPaused) (req *http.Request, body []byte, err error) {
	for _, part := range e.Request.PostDataEntries {
		body = append(body, part.Bytes...)
	}
	u, err := urls.Resolve("", e.Request.URL)
	if err != nil {
		return nil, nil, err
	}
	u.User = nil
	if req, err = http.NewRequestWithContext(t.ctx, e.Request.Method, u.String(), bytes.NewReader(body)); err != nil {
		return nil, nil, err
	}
	for name, value := range e.Request.Headers {
		if isPassedOn(name) || req.Method == http.MethodOptions {
			req.Header.Set(name, fmt.Sprint(value))
		}
	}
	req.Header.Set("User-Agent", t.doc.Request.UserAgent())
	req.Header.Set("Sec-Fetch-Dest", destinationOf(e))
	return req, body, nil
}

// navigate ends the tab with a redirect. A form is not sent, and a reload, which is how many a bot check ends, is not made.
func (t *tab) navigate(e *fetch.EventRequestPaused, req *http.Request) {
	here, _ := urls.Resolve("", t.url.String())
	switch {
	case req.Method != http.MethodGet:
		t.traffic.fail(req.Method, e.Request.URL, errors.New("a form is never sent"))
	case here != nil && here.String() == req.URL.String():
		t.traffic.fail(req.Method, e.Request.URL, errors.New("a page is never reloaded"))
	default:
		t.end(moved{urls.WithRoute(req.URL, e.Request.URLFragment)})
	}
	t.refuse(e)
}

// preflightAnswer spares the site an OPTIONS request. The request that follows is judged as
// any other, and the browser still lets the page read its answer only if that says so.
func preflightAnswer(req *http.Request) http.Header {
	return http.Header{
		"Access-Control-Allow-Origin":      req.Header["Origin"],
		"Access-Control-Allow-Methods":     req.Header["Access-Control-Request-Method"],
		"Access-Control-Allow-Headers":     req.Header["Access-Control-Request-Headers"],
		"Access-Control-Allow-Credentials": {"true"},
	}
}

// forward has the crawl's client answer a request. It needs t.mu.
func (t *tab) forward(e *fetch.EventRequestPaused, req *http.Request, body []byte) {
	dest := req.Header.Get("Sec-Fetch-Dest")
	answered, polling := t.traffic.polls(req.URL, body)
	if polling { // left without an answer, since an error might replace what the page shows
		t.traffic.fail(req.Method, e.Request.URL, errors.New("it was asked for too often"))
		t.traffic.finish(e.NetworkID)
		return
	}
	if t.traffic.requests++; t.traffic.requests > maxRequests {
		t.end(errTooManyRequests)
		return
	}
	t.traffic.pending++
	t.answering.Go(func() {
		resp, content, err := t.send(req)
		t.mu.Lock()
		answered()
		switch {
		case errors.Is(err, errTooManyBytes), errors.Is(err, context.Canceled):
			t.end(err)
		case dest == forStyle:
		case err != nil:
			t.traffic.fail(req.Method, e.Request.URL, err)
		case resp.StatusCode >= http.StatusBadRequest:
			t.traffic.fail(req.Method, e.Request.URL, statusError(resp.StatusCode))
		}
		t.mu.Unlock()

		if err != nil {
			t.fail(e)
		} else {
			t.fulfil(e, resp.StatusCode, resp.Header, content)
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		t.traffic.pending--
		t.traffic.changes++
	})
}

func (t *tab) send(req *http.Request) (*http.Response, []byte, error) {
	resp, err := t.network.RoundTrip(req)
	if err != nil {
		return nil, nil, err
	}
	defer resp.Body.Close()
	content, err := io.ReadAll(inflate.Limit(resp.Body, maxBytes, errTooManyBytes))
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.traffic.bytes += len(content); t.traffic.bytes > maxBytes {
		err = errTooManyBytes
	}
	return resp, content, err
}

// fulfil refuses the request if the browser will not take the answer, or the page would wait for ever.
func (t *tab) fulfil(e *fetch.EventRequestPaused, status int, header http.Header, body []byte) {
	answer := fetch.FulfillRequestParams{RequestID: e.RequestID, ResponseCode: int64(status), ResponsePhrase: "-", Body: body}
	for name, values := range header {
		for _, value := range values {
			answer.ResponseHeaders = append(answer.ResponseHeaders, &fetch.HeaderEntry{Name: name, Value: value})
		}
	}
	if call(t, fetch.FulfillRequest, answer) != nil {
		t.fail(e)
	}
}

func (t *tab) refuse(e *fetch.EventRequestPaused) { t.answering.Go(func() { t.fail(e) }) }

func (t *tab) fail(e *fetch.EventRequestPaused) {
	reason := network.ErrorReasonBlockedByClient
	if e.ResourceType == network.ResourceTypeDocument {
		reason = network.ErrorReasonAborted // any other would replace the page with the browser's error page
	}
	_ = call(t, fetch.FailRequest, fetch.FailRequestParams{RequestID: e.RequestID, ErrorReason: reason})
}

type statusError int

func (e statusError) Error() string { return fmt.Sprint(int(e), " ", http.StatusText(int(e))) }

// Retryable reports whether a later try may get another answer.
func (e statusError) Retryable() bool { return e >= http.StatusInternalServerError }
