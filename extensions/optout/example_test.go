package optout_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/collycrawl/collycrawl/extensions/optout"
)

func ExamplePolicy_Page() {
	header := http.Header{"Content-Type": {"text/html"}, "X-Robots-Tag": {"otherbot: noindex, mybot: nofollow"}}
	body := []byte(`<meta name="robots" content="noai">`)

	signals := optout.Policy{Agents: []string{"mybot"}}.Page(optout.Site{}, header, body)
	fmt.Println(signals.Skip())
	fmt.Println("nofollow:", signals.NoFollow())
	// Output:
	// noai in a meta tag true
	// nofollow: true
}

func ExamplePolicy_BeforeRequest() {
	policy := optout.Policy{Purposes: []optout.Purpose{optout.AITrain}}
	site := optout.Site{Path: "/docs/", ContentSignals: []string{"search=yes, ai-train=no"}}
	fmt.Println(policy.BeforeRequest(site).Skip())
	// Output: content-signal: ai-train=no in robots.txt true
}

func ExamplePolicy_Response() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/.well-known/tdmrep.json" {
			fmt.Fprint(w, `[{"location": "/articles/", "tdm-reservation": 1}]`)
			return
		}
		fmt.Fprint(w, "<html><title>An article</title>")
	}))
	defer server.Close()

	policy := optout.Policy{Agents: []string{"mybot"}, Purposes: []optout.Purpose{optout.AITrain}}
	cache := optout.NewTDMRepCache()

	resp, err := http.Get(server.URL + "/articles/1")
	if err != nil {
		log.Print(err)
		return
	}
	defer resp.Body.Close()
	site := optout.Site{Path: resp.Request.URL.RequestURI()}
	if site.TDMRep, err = cache.For(resp.Request, nil); err != nil {
		log.Print(err) // counts as no file
	}
	signals, err := policy.Response(site, resp, 0)
	if err != nil {
		log.Print(err)
		return
	}
	if signal, skip := signals.Skip(); skip {
		fmt.Println("skipped:", signal)
	}
	// Output: skipped: tdm-reservation: 1 in tdmrep.json
}
