package pdf_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/content/pdf"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func ExampleRead() {
	report := testsite.PDF{Info: "/Title(Annual report)", Pages: []string{testsite.Print(72, 700, "Sales rose by 4%.")}}
	site := httptest.NewServer(testsite.Routes{"/report.pdf": testsite.Reply(200, report.String())})
	defer site.Close()

	c := colly.NewCollector()
	if _, err := extensions.Polite(c); err != nil {
		log.Panic(err)
	}
	c.OnResponse(func(r *colly.Response) {
		doc, err := pdf.Read(context.Background(), r.Body, r.Request.URL)
		if err != nil {
			log.Print(err)
			return
		}
		fmt.Print(doc.Markdown())
	})
	if err := c.Visit(site.URL + "/report.pdf"); err != nil {
		log.Panic(err)
	}
	// Output:
	// # Annual report
	//
	// Sales rose by 4%.
}
