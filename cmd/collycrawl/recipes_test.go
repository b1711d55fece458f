package main

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

// recipe returns the arguments of the README's command that has the flag, aimed at s.
func recipe(t *testing.T, flag string, s *site) []string {
	readme, err := os.ReadFile("../../README.md")
	must(t, err)
	_, recipes, _ := strings.Cut(strings.ReplaceAll(string(readme), "\\\n", ""), "### A nightly Markdown corpus")
	match := regexp.MustCompile(`(?m)^ +collycrawl (.*` + flag + `.*) > `).FindStringSubmatch(recipes)
	if match == nil {
		t.Fatal("the README has no recipe with ", flag)
	}
	return strings.Fields(regexp.MustCompile(`https://[^/]+`).ReplaceAllString(match[1], s.URL) + " --rate 50")
}

func TestTheRecipeForANightlyCorpus(t *testing.T) {
	page := func(menu, main string) http.HandlerFunc {
		return testsite.Tagged(`<nav><a href="../">` + menu + `</a><a href=a>a</a><a href=b>b</a></nav><main>` + main + `</main>`)
	}
	s := serve(t, testsite.Routes{
		"/3/library/":  testsite.InTurn(page("Monday", "<h1>Library</h1>"), page("Tuesday", "<h1>Library</h1>")),
		"/3/library/a": testsite.InTurn(page("", "<pre>old()</pre>"), page("", "<pre>new()</pre>")),
		"/3/library/b": testsite.InTurn(page("", "removed"), http.NotFound),
	})
	args := recipe(t, "--format", s)
	t.Chdir(t.TempDir())
	run(t, args...).exits(0, "3 new", "no-parent 1")
	run(t, args...).exits(0, "0 new, 1 changed, 1 gone, 1 unchanged")

	files, err := filepath.Glob("corpus/*/*.md")
	must(t, err)
	var corpus string
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		corpus += string(text)
	}
	equal(t, "the corpus", len(files), 2)
	holds(t, corpus, "# Library\n", "```\nnew()\n```\n")
}

func TestTheRecipeForALinkCheck(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{
		"/": testsite.Page("/a"), "/a": testsite.Page("/gone"), "/gone": testsite.InTurn(http.NotFound, testsite.Page()),
	})
	args := recipe(t, "links", s)
	holds(t, run(t, args...).exits(3).stdout.String(), s.URL+"/gone  not-found (404)\n      on "+s.URL+"/a ")
	holds(t, run(t, args...).exits(0).stdout.String(), "3 links: 3 ok")
}

func TestFailOnErrorsNamesWhereAFailureWasFound(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{
		"/": testsite.Page("/a", "http://b.test/"), "/a": testsite.Page("/gone"), "/gone": testsite.InTurn(http.NotFound, testsite.Page()),
	})
	args := []string{"--fail-on-errors", "--max-pages", "0", "--rate", "50", s.URL}
	o := run(t, args...).exits(3, "404 Not Found: 1, such as "+s.URL+"/gone\n      found on "+s.URL+"/a\n", "out-of-scope 1")
	equal(t, "found_on", o.records()[2].FoundOn, s.URL+"/a")
	run(t, args...).exits(0, "3 read, 0 failed")
}

func TestFailuresAndHintsAreInTheJSONSummary(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{"/": testsite.HTML("<a href=/a>x</a>", "X-Robots-Tag", "nofollow"), "/gone": http.NotFound})
	run(t, "--progress", "--fail-on-errors", s.URL, s.URL+"/gone").
		exits(3, `"failures":[{"kind":"404 Not Found","count":1,"url":"`+s.URL+`/gone"`, `"hints":["The start page says nofollow`).events()
	run(t, "--fail-on-errors", s.URL+"/gone").exits(3)
}
