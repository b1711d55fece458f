package collyhook

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/limits"
)

// refusalIn returns the error if it is about an answer that the page itself got, or else nil.
func refusalIn(err error) *limits.Error {
	_, aboutRobots := errors.AsType[*fetch.RobotsError](err)
	if refusal, ok := errors.AsType[*limits.Error](err); ok && refusal.StatusCode != 0 && !aboutRobots {
		return refusal
	}
	return nil
}

// restoreRefusal gives OnError the answer that Colly dropped, as it does with any error from the transport.
func restoreRefusal(r *colly.Response, err error) {
	if refusal := refusalIn(err); refusal != nil {
		r.StatusCode, r.Headers, r.Body = refusal.StatusCode, new(refusal.Header()), refusal.Body()
	}
}

// refusalForClone returns the answer in err, for a plain clone, whose OnError can have that or our
// error but not both. It returns nil if Colly might take the answer for a page.
func refusalForClone(first, req *http.Request, err error) *http.Response {
	refusal := refusalIn(err)
	if refusal == nil || refusal.StatusCode < http.StatusBadRequest || errors.Is(err, limits.ErrChallenge) {
		return nil
	}
	clone := callingCollector()
	if clone == nil || clone.ParseHTTPErrorResponse {
		return nil
	}
	if refusal.StatusCode < http.StatusInternalServerError && usesCache(clone, first.Method, first.Header) && keepOutOfCache(clone.CacheDir, first.URL) != nil {
		return nil
	}
	return &http.Response{
		StatusCode: refusal.StatusCode, Header: refusal.Header(), Request: req,
		Body: io.NopCloser(bytes.NewReader(refusal.Body())), ContentLength: int64(len(refusal.Body())), Uncompressed: true,
	}
}

// keepOutOfCache makes Colly's next write for u come to nothing. Colly writes to "NAME~" and renames
// that to "NAME", and no hook runs after it. If "NAME~" is a link to "NAME", the rename leaves a link
// to itself, which cannot be opened and so is a miss.
func keepOutOfCache(dir string, u *url.URL) error {
	path := cachePath(dir, u)
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	time.AfterFunc(time.Second, func() { // only to be tidy
		for _, link := range []string{path + "~", path} {
			if _, err := os.Readlink(link); err == nil {
				_ = os.Remove(link)
			}
		}
	})
	_ = os.Remove(path + "~")
	return os.Symlink(filepath.Base(path), path+"~")
}
