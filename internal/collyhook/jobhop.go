package collyhook

import (
	"net/http"
	"net/url"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

// sendHop is sendPage for a job. It tells the queue where the job's redirects end, so that no page is delivered twice.
func (j *job) sendHop(chain fetch.Chain, req *http.Request, v *visit) (resp *http.Response, err error) {
	at := j.Request.URL // a callback may have changed that of the first hop
	if req.Response != nil {
		at, j.FinalURL = req.URL, safetext.URL(req.URL)
	} else if v.request.Host != req.Host { // Colly would ignore what OnRequest has set
		req = req.WithContext(req.Context())
		req.Host = v.request.Host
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
	if resp, err = sendPage(chain.Paced(), req, v); err == nil {
		j.Status = resp.StatusCode
	}
	// The page that a form leads to is that form's answer, and no other job's.
	if req.Context().Err() != nil || err == nil && redirect.Is(resp) || j.Request.Method != "" {
		return resp, err
	}
	if !j.Task.Arrive(j.Key(at), j.Status/100 == 2) && !j.Revisits {
		_ = resp.Body.Close()
		return nil, &colly.AlreadyVisitedError{Destination: req.URL}
	}
	return resp, err
}

func (j *Job) isDuplicate(at *url.URL) bool {
	return !j.Revisits && j.Request.Method == "" && j.Task.Fetched(j.Key(at))
}
