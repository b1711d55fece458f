package extensions_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestABudgetEndsAVisitingProgram(t *testing.T) {
	pages := routes{"*": testsite.HTML(strings.Repeat("x", 10_000))}
	for name, budget := range map[string]extensions.Option{
		"time": extensions.WithMaxTime(5*interval + interval/2), "bytes": extensions.WithMaxBytes(45_000),
	} {
		simulateAs(t, name, pages, func(r *rig) {
			r.polite(budget)
			r.visit(testsite.Numbered("/", 8)...)
			if err := r.c.Visit(site + "/last"); len(r.pages()) != 5 || !errors.Is(err, extensions.ErrInterrupted) || !errors.Is(r.crawl.BudgetSpent(), extensions.ErrBudgetSpent) {
				r.Errorf("%d requests; the last ended with %v; the budget says %v", len(r.pages()), err, r.crawl.BudgetSpent())
			}
		})
	}
}

func TestAJobsBudgetEndsThatJobAlone(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		r.polite()
		c := r.collector()
		job, err := r.crawl.Job(c, extensions.WithMaxTime(time.Second))
		must(r.T, err)
		time.Sleep(2 * time.Second)
		if err := c.Visit(site + "/a"); !errors.Is(err, extensions.ErrInterrupted) || job.BudgetSpent() == nil || r.crawl.BudgetSpent() != nil {
			r.Errorf("the job's visit ended with %v", err)
		}
		must(r.T, r.c.Visit(site+"/b"))
	})
}

func TestASlowDownloadOutlastsTheBudgetByTenSecondsAndStaysQueued(t *testing.T) {
	trickle := func(w http.ResponseWriter, req *http.Request) {
		for req.Context().Err() == nil {
			testsite.Slow(time.Second, func(w http.ResponseWriter, _ *http.Request) {
				_, _ = w.Write([]byte(strings.Repeat("x", 100_000)))
				_ = http.NewResponseController(w).Flush()
			})(w, req)
		}
	}
	simulate(t, routes{"/slow": trickle}, func(r *rig) {
		r.c.SetRequestTimeout(time.Hour)
		r.polite(extensions.WithMaxTime(5 * time.Second))
		q, began := r.queue(), time.Now()
		must(r.T, q.AddURL(site+"/slow"))
		if err := q.Run(r.c); !errors.Is(err, extensions.ErrBudgetSpent) || time.Since(began) != 15*time.Second || q.IsEmpty() {
			r.Errorf("Run ended after %v with %v", time.Since(began), err)
		}
	})
}
