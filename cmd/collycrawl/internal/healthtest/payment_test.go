package healthtest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

var pay = status(402, "Crawler-Price", "USD 0.01")

func TestASiteThatAsksPaymentForEverythingGetsFewRequests(t *testing.T) {
	var scattered []string
	for i := range 100 {
		scattered = append(scattered, fmt.Sprintf("%s%c%c/page", home, 'a'+i/26, 'a'+i%26))
	}
	for _, urls := range [][]string{pages(100), scattered} {
		for _, parallel := range []int{1, 8} {
			withEachClient(t, during(0, forGood, pay), func(r *run) {
				r.read(urls, limits.WithParallel(parallel))
				r.wantFailed(urls, "payment-required")
				within(r, "requests", len(r.Arrivals()), 6, 10)
				for _, u := range []string{urls[0], urls[99]} {
					if text := r.failed[u].text; !strings.Contains(text, "USD 0.01") {
						r.Errorf("no price in %q", text)
					}
				}
			})
		}
	}
}

func TestASiteThatBeginsToAskPaymentGetsFewRequests(t *testing.T) {
	withEachClient(t, during(second, forGood, pay), func(r *run) {
		r.read(pages(100))
		r.wantFailed(pages(100)[19:], "payment-required")
		within(r, "requests since", len(r.between(second, forGood)), 10, 10)
	})
}

func TestOnePaidSectionDoesNotCostTheFreePages(t *testing.T) {
	for _, names := range [][2]string{{"paid/", "free/"}, {"paid-", "free-"}, {"docs/paid/", "docs/free/"}} {
		paid, free := testsite.Numbered(home+names[0], 30), testsite.Numbered(home+names[1], 10)
		for _, first := range [][]string{nil, {home}, {home + "about"}} {
			withEachClient(t, broken(all(paid, pay)), func(r *run) {
				r.read(slices.Concat(first, paid, free))
				r.wantDelivered(slices.Concat(first, free))
				r.wantFailed(paid, "payment-required")
			})
		}
	}
}
