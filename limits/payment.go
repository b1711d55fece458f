package limits

import (
	"net/http"

	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

const longestPrice = 64

// isReading reports whether req only reads a page, with no key of a program's. A 402 to any other
// request is an API's answer about an order or an account, which is the program's to read.
func isReading(req *http.Request) bool {
	return (req.Method == "" || req.Method == http.MethodGet || req.Method == http.MethodHead) &&
		retry.MarksOf(req.Context()).Kind == retry.Page && quotaKey(req) == 0
}

// isUnpaid reports whether a site asks for payment for a page. resp may be nil.
func isUnpaid(req *http.Request, resp *http.Response) bool {
	return resp != nil && resp.StatusCode == http.StatusPaymentRequired && isReading(req)
}

func priceIn(header http.Header) string {
	return safetext.Clean(header.Get("Crawler-Price"), longestPrice)
}
