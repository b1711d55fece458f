package content

import (
	"cmp"
	"net/http"
	"reflect"
	"strings"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/text/href"
	"github.com/collycrawl/collycrawl/internal/text/mediatype"
)

// From returns the content of a response, which it does not change. It works on any collector,
// polite or not. Test an error for this package's with errors.Is.
func From(r *colly.Response, opts ...Option) (*Page, error) {
	var contentType string
	if r.Headers != nil {
		contentType = r.Headers.Get("Content-Type")
	}
	request := cmp.Or(r.Request, &colly.Request{})
	isDecoded := request.ResponseCharacterEncoding != "" || detectsCharset(request) || strings.Contains(strings.ToLower(contentType), "charset")
	if contentType == "" {
		contentType = mediatype.Of(http.DetectContentType(r.Body))
	}
	if !isDecoded {
		return Parse(r.Body, contentType, request.URL, opts...)
	}
	// Colly has made the body UTF-8, and left the header and the markup naming the old charset.
	if err := check(r.Body, contentType, opts); err != nil {
		return nil, err
	}
	text, _, _ := mediatype.Decode(r.Body, "text/plain; charset=utf-8")
	queryCharset := href.QueryCharset(mediatype.Charset(text, contentType))
	return convert(text, mediatype.Of(contentType), request.URL, queryCharset, opts)
}

// detectsCharset reads the collector's DetectCharset, for which a request has no getter.
func detectsCharset(r *colly.Request) bool {
	collector := reflect.ValueOf(r).Elem().FieldByName("collector")
	return collector.IsValid() && !collector.IsNil() && collector.Elem().FieldByName("DetectCharset").Bool()
}
