package fetch

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"github.com/collycrawl/collycrawl/extensions/revalidate"
	"github.com/collycrawl/collycrawl/internal/fetch/copydir"
	"github.com/collycrawl/collycrawl/internal/text/peek"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// keepCopy says how a page compares with its copy and, if the copies are in a folder, keeps that up to date.
func keepCopy(h *hop, req *http.Request, next rest) (*http.Response, error) {
	resp, err := next.RoundTrip(req)
	dir, ok := h.set.Copies.(*copydir.Dir)
	if !ok || !h.revalidates(req) {
		if err == nil && h.copy.confirmed != nil && h.Compared != nil {
			h.Compared(revalidate.Unchanged)
		}
		return resp, err
	}
	_, isSkipped := errors.AsType[*Skip](err)
	_, optsOut := h.Signals.Skip() // under ObserveOnly
	switch {
	case isSkipped || optsOut:
		if dir.RemoveAll(req) {
			h.countChange(revalidate.Changed, 0)
		}
	case err != nil:
	case revalidate.IsGone(resp.StatusCode) && dir.Get(h.copy.asked) != nil:
		dir.Remove(h.copy.asked)
		h.countChange(revalidate.Gone, 0)
	case resp.StatusCode == http.StatusOK && h.compare(dir, resp) && h.set.SkipUnchanged:
		_ = resp.Body.Close()
		return nil, &Skip{URL: safetext.URL(req.URL), Reason: ReasonUnchanged, Evidence: "it is the same as its stored copy"}
	}
	return resp, err
}

// compare has a page stored once it is read, and reports whether it is known by now to be unchanged.
func (h *hop) compare(dir *copydir.Dir, resp *http.Response) (unchanged bool) {
	header := resp.Header.Clone() // the program may change it
	if stored := h.copy.confirmed; stored != nil {
		h.keep(dir, stored.Confirmed(header), header)
		h.countChange(revalidate.Unchanged, stored.Size)
		return true
	}
	stored, uncompressed := dir.Get(h.copy.asked), resp.Uncompressed
	resp.Body = &copiedBody{ReadCloser: resp.Body, whole: func(body []byte) {
		next, change := revalidate.NewCopy(header, revalidate.ContentHash(body), len(body)), revalidate.New
		next.Body, next.Uncompressed = body, uncompressed
		if stored != nil {
			change = stored.Compare(next)
		}
		unchanged = change == revalidate.Unchanged
		h.keep(dir, next, header)
		h.countChange(change, 0)
	}, tooLarge: func() {
		dir.Remove(h.copy.asked)
		h.countChange(revalidate.New, 0)
	}}
	if h.set.SkipUnchanged && stored != nil { // without validators, only the content can tell
		body := peek.NewBody(resp.Body)
		_, _ = body.Peek(int64(stored.Size) + 1) // the reader meets any error in its place
		resp.Body = body
	}
	return unchanged
}

// keep never fails the page: a copy that is missing only costs a download.
func (h *hop) keep(dir *copydir.Dir, page revalidate.Copy, header http.Header) {
	if !copydir.MayKeep(h.copy.asked, h.copy.sent, header) {
		dir.Remove(h.copy.asked)
	} else if err := dir.Put(h.copy.asked, page, h.set.MaxCopies); err != nil {
		h.Warn("revalidation", urls.Host(h.url), "").Msg("cannot keep a copy of the page: " + err.Error())
	}
}

func (h *hop) countChange(change revalidate.Change, bytesSaved int) {
	h.Tracker.CountChange(string(change), bytesSaved)
	if h.Compared != nil {
		h.Compared(change)
	}
}

// copiedBody calls whole once it is read to its end, or tooLarge once it passes copydir.MaxBody.
type copiedBody struct {
	io.ReadCloser
	whole    func([]byte)
	tooLarge func()
	content  bytes.Buffer
	done     bool
}

func (b *copiedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.done {
		return n, err
	}
	b.content.Write(p[:n])
	if b.content.Len() > copydir.MaxBody {
		b.done, b.content = true, bytes.Buffer{}
		b.tooLarge()
	} else if errors.Is(err, io.EOF) {
		b.done = true
		b.whole(b.content.Bytes())
	}
	return n, err
}
