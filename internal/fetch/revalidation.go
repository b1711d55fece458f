package fetch

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/collycrawl/collycrawl/extensions/revalidate"
	"github.com/collycrawl/collycrawl/internal/fetch/copydir"
	"github.com/collycrawl/collycrawl/internal/text/peek"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// comparison is what a hop knows of its page's stored copy.
type comparison struct {
	// asked is the request as it left, with the cookies of that moment, and sent as the network got it. Both may be nil.
	asked, sent *http.Request
	// confirmed is the copy that the latest answer, a 304, stands for.
	confirmed *revalidate.Copy
	// disowned is set once a 304 has named another version than the copy's.
	disowned bool
}

// revalidates reports whether req is a plain GET of the hop's page, whose sender has no plans of its own for caching.
func (h *hop) revalidates(req *http.Request) bool {
	ownPlan := func(name string) bool { return req.Header.Get(name) != "" }
	return h.set.Copies != nil && req.URL.String() == h.url.String() && req.Method == http.MethodGet && (req.Body == nil || req.Body == http.NoBody) &&
		!revalidate.NoStore(req.Header) &&
		!slices.ContainsFunc([]string{"If-None-Match", "If-Modified-Since", "If-Match", "If-Unmodified-Since", "Range"}, ownPlan)
}

// trustCopy decides whether a copy will do. One that its store vouches for is the answer, and nothing
// is sent. After a 304 for some other version, the page is asked for in full, in a turn of its own.
func trustCopy(h *hop, req *http.Request, next rest) (*http.Response, error) {
	if h.revalidates(req) {
		if h.copy.confirmed = h.set.Copies.Trusted(req); h.copy.confirmed != nil {
			return responseOf(h.copy.confirmed, req), nil
		}
	}
	resp, err := next.RoundTrip(req)
	if err == nil && h.copy.disowned && resp.StatusCode == http.StatusNotModified {
		_ = resp.Body.Close()
		return next.RoundTrip(req)
	}
	return resp, err
}

// askIfChanged makes a request conditional, and turns a 304 into the 200 that it
// stands for. The steps above thus judge an unchanged page as they do any other.
func askIfChanged(h *hop, req *http.Request, next rest) (*http.Response, error) {
	if !h.revalidates(req) {
		return next.RoundTrip(req)
	}
	h.copy = comparison{asked: req, disowned: h.copy.disowned}
	stored, asking := h.set.Copies.Find(req), req.Clone(req.Context())
	if h.copy.disowned {
		stored = nil
	}
	if stored != nil {
		setConditions(asking.Header, stored.Header)
	}
	resp, err := next.RoundTrip(asking)
	if err != nil || resp == nil {
		return resp, err
	}
	if h.copy.sent = resp.Request; stored == nil || resp.StatusCode != http.StatusNotModified {
		return resp, nil
	}
	if h.copy.disowned = namesOtherVersion(resp.Header, stored.Header); h.copy.disowned {
		return resp, nil
	}
	if resp.Body != nil {
		_ = resp.Body.Close()
	}
	page := responseOf(stored, req)
	page.Header.Del("Age") // it was of the earlier answer
	for name, values := range resp.Header {
		if name != "Content-Length" && name != "Content-Encoding" && name != "Content-Type" { // those describe the stored bytes
			page.Header[name] = values
		}
	}
	h.copy.confirmed, page.TLS = stored, resp.TLS
	return page, nil
}

func responseOf(stored *revalidate.Copy, req *http.Request) *http.Response {
	header := http.Header{}
	maps.Copy(header, stored.Header.Clone())
	return &http.Response{
		Status: "200 OK", StatusCode: http.StatusOK, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Request: req,
		Header: header, Body: io.NopCloser(bytes.NewReader(stored.Body)), ContentLength: int64(len(stored.Body)), Uncompressed: stored.Uncompressed,
	}
}

// Apache adds this to the ETag of what it compresses, and then does not know the tag again.
var codingSuffix = regexp.MustCompile(`-(?:gzip|br|deflate|zstd)"$`)

func setConditions(header, stored http.Header) {
	if tag := stored.Get("ETag"); tag != "" {
		if plain := codingSuffix.ReplaceAllString(tag, `"`); plain != tag {
			tag += ", " + plain
		}
		header.Set("If-None-Match", tag)
	}
	// A page that was modified in the very second in which it was sent may have been modified again in that second.
	if date := stored.Get("Last-Modified"); date != "" && date != stored.Get("Date") {
		header.Set("If-Modified-Since", date)
	}
}

// namesOtherVersion reports whether a 304 has a strong ETag that is not the copy's (RFC 9111, section 4.3.4).
// Servers that compress mark a tag as weak, or add the coding to it, on only one of the two answers.
func namesOtherVersion(answer, stored http.Header) bool {
	bare := func(h http.Header) string {
		return codingSuffix.ReplaceAllString(strings.TrimPrefix(h.Get("ETag"), "W/"), `"`)
	}
	return strings.HasPrefix(answer.Get("ETag"), `"`) && bare(answer) != bare(stored)
}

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
