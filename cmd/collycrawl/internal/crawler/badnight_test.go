package crawler_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// prose returns n words that only this seed gives in this order.
func prose(seed, n int) string {
	random, words := rand.New(rand.NewPCG(uint64(seed), 0)), make([]string, n)
	for i := range words {
		words[i] = fmt.Sprint("w", random.IntN(1+random.IntN(3000)))
	}
	return strings.Join(words, " ")
}

var banner, footer = prose(-1, 150), prose(-2, 20)

// inTemplate wraps content in a template that is larger than it, and that no landmark gives away.
func inTemplate(title, content string) string {
	return fmt.Sprintf("<title>%s</title><div>%s</div><main><p>%s</p></main><div>%s</div>", title, banner, content, footer)
}

var articles = testsite.Numbered("/docs/", 20)

// handbook is a site of 21 pages: the home page and the articles.
func handbook() testsite.Routes {
	site := testsite.Routes{"/": testsite.Tagged(inTemplate("Home", linksTo(articles...))), "*": http.NotFound}
	for i, path := range articles {
		site[path] = testsite.Tagged(inTemplate(prose(i, 2), prose(i, 80)))
	}
	return site
}

func setAll(site testsite.Routes, paths []string, handler http.HandlerFunc) {
	for _, path := range paths {
		site[path] = handler
	}
}

func format(t *testing.T, name, selector string) crawler.Format {
	f, err := crawler.ParseFormat(name, crawler.Shape{Select: []string{selector}})
	must(t, err)
	return f
}

// files maps the name of each file in a folder to its content.
func files(t *testing.T, dir string) map[string]string {
	all, folder := map[string]string{}, os.DirFS(dir)
	must(t, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, name)
		all[name] = string(content)
		return err
	}))
	return all
}

func (r *rig) wantFiles(want map[string]string) {
	r.t.Helper()
	if got := files(r.t, r.OutDir); !maps.Equal(got, want) {
		r.t.Errorf("the folder holds\n%q\nwant, with the right content,\n%q", slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
	}
}

// freshFiles returns what a crawl without a state saves.
func (r *rig) freshFiles() map[string]string {
	defer func(cfg crawler.Config) { r.Config = cfg }(r.Config)
	r.StateDir, r.OutDir, r.Refresh, r.Prune = "", r.t.TempDir(), false, false
	r.crawl(home)
	return files(r.t, r.OutDir)
}

func (r *rig) listed() string {
	var list bytes.Buffer
	must(r.t, crawler.List(r.StateDir, &list))
	return list.String()
}

func (res *result) held() []crawler.BadNight { return res.crawler.Summary().Held }

const loginForm = `<title>Welcome</title><form><input name=user><input type=password name=pass></form><a href="/register">Register</a>`

func TestABadNightIsHeldBackUntilTheSiteIsWell(t *testing.T) {
	everywhere := func(handler http.HandlerFunc) func(testsite.Routes) {
		return func(site testsite.Routes) { setAll(site, append([]string{"/", "*"}, articles...), handler) }
	}
	sentTo := func(target string, page http.HandlerFunc) func(testsite.Routes) {
		return func(site testsite.Routes) {
			setAll(site, articles, testsite.Redirect(target))
			site[target] = page
		}
	}
	const sorry = "We are working on the site, and will be back as soon as we can."
	for name, night := range map[string]struct {
		befall func(testsite.Routes)
		seen   string
	}{
		"a maintenance page": {everywhere(testsite.HTML("<title>Closed</title><p>" + sorry + linksTo("/status"))), `titled "Closed"`},
		"one in the template": {everywhere(func(w http.ResponseWriter, r *http.Request) {
			testsite.HTML(inTemplate("Closed", r.URL.Path+": "+sorry))(w, r)
		}), "Closed"},
		"an unknown bot check": {everywhere(func(w http.ResponseWriter, r *http.Request) {
			testsite.HTML(fmt.Sprintf("<title>Moment</title><p>Wir prüfen kurz, ob Sie ein Mensch sind. Kennung %x", time.Now().UnixNano()))(w, r)
		}), "Moment"},
		"blank pages":            {everywhere(testsite.HTML("<script>go()</script>")), ""},
		"404 but for the first":  {func(site testsite.Routes) { setAll(site, articles, http.NotFound) }, "404 Not Found"},
		"robots.txt refuses all": {func(site testsite.Routes) { site["/robots.txt"] = robotsTxt("Disallow: /") }, "robots"},
		"a redirect to one page": {sentTo("/sorry", testsite.HTML(sorry)), "/sorry"},
		"to an excluded page":    {sentTo("/excluded", nil), "excluded"},
		"to another site":        {sentTo("http://parked.test/", nil), "out-of-scope"},
		"to the login":           {sentTo("/gate", testsite.HTML(loginForm)), "logged-out"},
		"some gone and some alike": {func(site testsite.Routes) {
			setAll(site, articles, testsite.HTML(sorry))
			setAll(site, articles[:8], http.NotFound)
			setAll(site, articles[16:], testsite.Reply(410, ""))
		}, "410 Gone|404 Not Found"},
	} {
		// Pages are judged as they were sent, so the format and a second bad night are tried only where they could matter.
		forms, nights := []string{"html"}, 1
		if name == "blank pages" || name == "a maintenance page" {
			forms, nights = []string{"html", "markdown"}, 2
		}
		for _, form := range forms {
			t.Run(name+"/"+form, func(t *testing.T) {
				t.Parallel()
				site := handbook()
				onSite(t, site, func(t *testing.T, r *rig) {
					r.Format, r.Prune, r.Header = format(t, form, ""), true, http.Header{"Cookie": {"session=1"}}
					r.Exclude = []*regexp.Regexp{regexp.MustCompile("excluded")}
					r.crawlToKeep()
					corpus, list := files(t, r.OutDir), r.listed()
					night.befall(site)
					for range nights {
						res, _ := r.refresh()
						if held := res.held(); len(held) != 1 || held[0].Known != 21 || !regexp.MustCompile(night.seen).MatchString(held[0].Seen) {
							t.Fatalf("held %+v, want 21 known pages and %q seen", held, night.seen)
						}
						equal(t, "records that say held", strings.Count(res.output, `"held":true`), len(res.records))
						equal(t, "a change is told", strings.Contains(res.output, `"change"`) || res.crawler.Summary().Changes != nil, false)
						r.wantFiles(corpus)
						equal(t, "the list", r.listed(), list)
					}
					clear(site)
					maps.Copy(site, handbook())
					res, requests := r.refresh()
					res.wantChanges(21, changes{})
					equal(t, "held, and answers of 304", [2]int{len(res.held()), len(requests.Status(304))}, [2]int{0, 21})
				})
			})
		}
	}
}

func TestRealChangesAreAppliedHoweverMany(t *testing.T) {
	eachArticle := func(page func(i int, path string) http.HandlerFunc) func(*rig, testsite.Routes) {
		return func(_ *rig, site testsite.Routes) {
			for i, path := range articles {
				site[path] = page(i, path)
			}
		}
	}
	move := func(old func(path string) http.HandlerFunc) func(*rig, testsite.Routes) {
		return func(_ *rig, site testsite.Routes) {
			site["/"] = testsite.Tagged(inTemplate("Home", strings.ReplaceAll(linksTo(articles...), "/docs", "/v2/docs")))
			for _, path := range articles {
				site["/v2"+path], site[path] = site[path], old("/v2"+path)
			}
		}
	}
	for name, change := range map[string]func(*rig, testsite.Routes){
		"one page goes":   func(_ *rig, site testsite.Routes) { site[articles[3]] = http.NotFound },
		"half of them go": func(_ *rig, site testsite.Routes) { setAll(site, articles[:10], http.NotFound) },
		"all are rewritten": eachArticle(func(i int, _ string) http.HandlerFunc {
			return testsite.Tagged(inTemplate("New", prose(100+i, 60)))
		}),
		"all get a long notice": eachArticle(func(i int, _ string) http.HandlerFunc {
			return testsite.Tagged(inTemplate("New", prose(99, 400)+" "+prose(i, 80)))
		}),
		"the folder moves":        move(func(to string) http.HandlerFunc { return testsite.Reply(301, "", "Location", to) }),
		"it moves without a word": move(func(string) http.HandlerFunc { return http.NotFound }),
		"all opt out":             eachArticle(func(int, string) http.HandlerFunc { return testsite.HTML("", "X-Robots-Tag", "noai") }),
		"the user excludes them":  func(r *rig, _ testsite.Routes) { r.Exclude = []*regexp.Regexp{regexp.MustCompile("docs")} },
		"the site reserves its rights": func(_ *rig, site testsite.Routes) {
			site["/.well-known/tdmrep.json"] = testsite.Text(`[{"location":"/docs/","tdm-reservation":1}]`)
		},
		"a lower depth":    func(r *rig, _ testsite.Routes) { r.MaxDepth, r.inSlices = 0, true },
		"another format":   func(r *rig, _ testsite.Routes) { r.Format = format(r.t, "text", "") },
		"another selector": func(r *rig, _ testsite.Routes) { r.Format = format(r.t, "text", "main:has(a)") },
		"another robots name": func(r *rig, site testsite.Routes) {
			r.OptOut.Agents, site["/robots.txt"] = []string{"other"}, testsite.Text("User-agent: other\nDisallow: /docs")
		},
		"the user accepts a bad night": func(r *rig, site testsite.Routes) {
			r.AcceptChanges = true
			setAll(site, articles, http.NotFound)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site := handbook()
			onSite(t, site, func(t *testing.T, r *rig) {
				r.Prune, r.OptOut.Agents = true, []string{"collycrawl"}
				r.crawlToKeep()
				before := files(t, r.OutDir)
				change(r, site)
				res, _ := r.refresh()
				equal(t, "held", fmt.Sprint(res.held()), "[]")
				r.wantFiles(r.freshFiles())
				res.wantRemovalsNamed(before, files(t, r.OutDir))
			})
		})
	}
}

func (res *result) wantRemovalsNamed(before, after map[string]string) {
	res.t.Helper()
	for name := range before {
		if _, stays := after[name]; stays == strings.Contains(res.output, `"pruned":"`+name) {
			res.t.Errorf("%s stays: %v, but the records are\n%s", name, stays, res.output)
		}
	}
}

func TestACorpusOfAFewPagesIsHeldOnlyIfTwoAreHarmed(t *testing.T) {
	for _, c := range []struct{ pages, harmed, held int }{{1, 1, 0}, {2, 1, 0}, {2, 2, 1}, {3, 2, 1}, {4, 2, 0}} {
		for _, harm := range []http.HandlerFunc{http.NotFound, testsite.HTML("Back soon")} {
			site := handbook()
			onSite(t, site, func(t *testing.T, r *rig) {
				r.StateDir, r.MaxDepth, r.Refresh, r.list = t.TempDir(), 0, true, testsite.Numbered(home+"docs/", c.pages)
				r.crawl()
				setAll(site, articles[:c.harmed], harm)
				equal(t, fmt.Sprintf("sites held for %+v", c), len(r.crawl().held()), c.held)
			})
		}
	}
}

func TestOneSitesBadNightDoesNotHoldAnothers(t *testing.T) {
	site := handbook()
	onSite(t, site, func(t *testing.T, r *rig) {
		r.list, r.Prune = []string{"http://b.test/"}, true
		r.crawlToKeep()
		site["b.test/robots.txt"], site["a.test/docs/1"] = robotsTxt("Disallow: /"), http.NotFound
		res, _ := r.refresh()
		equal(t, "the site that is held", res.held()[0].Site, "b.test")
		equal(t, "the changes", fmt.Sprint(res.crawler.Summary().Changes), "map[gone:1 unchanged:20]")
		equal(t, "files", len(files(t, r.OutDir)), 41)
	})
}

func TestTheExampleOfABadNightShowsNoSecret(t *testing.T) {
	site := handbook()
	onSite(t, site, func(t *testing.T, r *rig) {
		r.crawlToKeep()
		setAll(site, articles, testsite.Redirect("http://b.test/?api_key=0123456789abcdef"))
		res, _ := r.refresh()
		seen := res.held()[0].Seen
		equal(t, seen, strings.Contains(seen, "b.test") && !strings.Contains(seen, "0123456789abcdef"), true)
	})
}

func TestABadNightCannotSlipThroughInSlices(t *testing.T) {
	site := handbook()
	onSite(t, site, func(t *testing.T, r *rig) {
		r.crawlToKeep()
		corpus := files(t, r.OutDir)
		setAll(site, articles, testsite.HTML("Back soon"))
		r.stopAfter, r.inSlices = 750*time.Millisecond, true
		res, _ := r.refresh()
		for res.stats.Queued > 0 {
			equal(t, "records of a slice, and whether it says so", fmt.Sprint(len(res.records), res.crawler.Summary().Staged), "0 true")
			res, _ = r.refresh()
		}
		equal(t, "records and held sites at the end", [2]int{len(res.records), len(res.held())}, [2]int{21, 1})
		r.wantFiles(corpus)

		// Nor through the plain run that tries again what a refresh could not read.
		r.stopAfter, r.Retries = 0, 0
		setAll(site, articles, testsite.Reply(500, ""))
		r.refresh()
		setAll(site, articles, testsite.HTML("Back soon"))
		r.Refresh = false
		equal(t, "held by a plain run", len(r.crawl(home).held()), 1)
		r.wantFiles(corpus)
	})
}

func TestAnExpiredLoginIsToldInAFirstCrawlAndNoFormIsSaved(t *testing.T) {
	site := testsite.Routes{
		"/":      testsite.Page("/a", "/b", "/in-place", "/sso", "/signin", "/profile", "/article", "/token", "/auth", "/old"),
		"/token": testsite.Reply(401, ""), "/old": testsite.Slow(time.Second, testsite.Redirect("/auth")),
		"/a": testsite.Redirect("/gate"), "/b": testsite.Redirect("/gate"), "/gate": testsite.HTML(loginForm),
		"/in-place": testsite.HTML(loginForm), "/sso": testsite.Redirect("/hop"), "/hop": testsite.Page("/away"), "/signin": testsite.HTML(loginForm),
		"/profile": testsite.HTML("<input type=password><input type=password>"), "/article": testsite.HTML(prose(1, 300) + "<input type=password>"),
		"/away": testsite.Redirect("http://id.test/oauth2/authorize"),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.OutDir, r.Header = t.TempDir(), http.Header{"Cookie": {"session=old"}}
		r.crawl(home).want(ends{
			"/": "read", "/a": "logged-out", "/b": "logged-out", "/in-place": "logged-out", "/away": "logged-out",
			"/token": "logged-out", "/auth": "read", "/old": "duplicate",
			"/signin": "login-form", "/sso": "read", "/profile": "read", "/article": "read",
		})
		equal(t, "files", len(files(t, r.OutDir)), 5)

		r.Header = nil
		equal(t, "failures without credentials", r.crawl(home).stats.FailedBy["logged-out"], 0)
	})
}
