//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/internal/testsite/realsite"
)

const modulesVariable = "COLLYCRAWL_NODE_MODULES"

// app is a site that a real framework builds in the browser. Each of its pages also loads a script that robots.txt refuses.
type app struct {
	name   string
	routes testsite.Routes
	// pages has the paragraphs of each page by its path, and paths those in order.
	pages map[string][]string
	paths []string
}

var (
	word     = regexp.MustCompile(`[A-Za-z]+`)
	modified = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
)

// newApp fills n pages with prose from Python's manual. Their paths begin with prefix.
func newApp(name, prefix string, n int) *app {
	a := &app{name: name, pages: map[string][]string{}, routes: testsite.Routes{"/robots.txt": testsite.Text("User-agent: *\nDisallow: /private/")}}
	var prose []string
	for _, file := range must(filepath.Glob(realsite.Texts + "/library/*.txt")) {
		for paragraph := range strings.SplitSeq(string(must(os.ReadFile(file))), "\n\n") {
			if words := word.FindAllString(paragraph, -1); len(words) > 25 {
				prose = append(prose, strings.Join(words, " ")+".")
			}
		}
	}
	if len(prose) < 10*n {
		check(realsite.ErrMissing)
	}
	for i := range n {
		a.paths = append(a.paths, fmt.Sprint(prefix, i))
		a.pages[a.paths[i]] = prose[10*i : 10*i+10]
	}
	return a
}

// file serves content as a static host does.
func (a *app) file(path, content string) {
	a.routes[path] = func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, path, modified, strings.NewReader(content))
	}
}

func (a *app) module(path, file string) {
	content, err := os.ReadFile(filepath.Join(os.Getenv(modulesVariable), file))
	if err != nil {
		check(errors.Join(err, errors.New("run `npm install docsify@4 vue@3 vue-router@4`, and name its node_modules in "+modulesVariable)))
	}
	a.file(path, string(content))
}

func docsifyApp(n int) *app {
	a := newApp("Docsify", "/#/page-", n)
	a.module("/docsify.js", "docsify/lib/docsify.min.js")
	a.module("/theme.css", "docsify/lib/themes/pure.css")
	a.file("/", `<!DOCTYPE html><html><head><meta charset="UTF-8"><link rel="stylesheet" href="/theme.css"></head><body><div id="app"></div>
		<script>window.$docsify = { loadSidebar: true, subMaxLevel: 2 }</script><script src="/docsify.js"></script><script src="/private/stats.js"></script>`)
	a.file("/README.md", "# Manual\n\nChoose a page from the list.")
	sidebar := ""
	for i, path := range a.paths {
		text := a.pages[path]
		sidebar += fmt.Sprintf("- [Page %d](page-%[1]d.md)\n", i)
		a.file(fmt.Sprintf("/page-%d.md", i), fmt.Sprintf("# Page %d\n\n%s\n\n## Details\n\n- %s\n\n```\n%s\n```\n",
			i, strings.Join(text[:6], "\n\n"), strings.Join(text[6:9], "\n- "), text[9]))
	}
	a.file("/_sidebar.md", sidebar)
	return a
}

func vueApp(n int) *app {
	a := newApp("Vue", "/page/", n)
	a.module("/vue.js", "vue/dist/vue.global.prod.js")
	a.module("/router.js", "vue-router/dist/vue-router.global.prod.js")
	a.file("/app.js", fmt.Sprintf(`
		const Page = {
			data: () => ({ text: null }),
			async created() { this.text = await (await fetch("/api" + this.$route.path + ".json")).json() },
			template: '<p v-if="!text">Loading</p><article v-else><h1>Page {{ $route.params.n }}</h1><p v-for="p in text">{{ p }}</p></article>',
		};
		const routes = [{ path: "/", component: { template: "<p>Choose a page from the list.</p>" } }, { path: "/page/:n", component: Page }];
		Vue.createApp({ template: '<nav><router-link v-for="n in %d" :to="\'/page/\' + (n - 1)">Page {{ n - 1 }}</router-link></nav><main><router-view/></main>' })
			.use(VueRouter.createRouter({ history: VueRouter.createWebHistory(), routes })).mount("#app")`, n))
	a.file("*", `<!DOCTYPE html><html><head><meta charset="UTF-8"></head><body><div id="app"></div>
		<script src="/vue.js"></script><script src="/router.js"></script><script src="/app.js"></script><script src="/private/stats.js"></script>`)
	for path, text := range a.pages {
		a.file("/api"+path+".json", string(must(json.Marshal(text))))
	}
	return a
}

// share returns how many of a page's words are in text, from 0 to 1.
func (a *app) share(path, text string) float64 {
	got := map[string]int{}
	for _, w := range word.FindAllString(text, -1) {
		got[w]++
	}
	source := word.FindAllString(strings.Join(a.pages[path], " "), -1)
	found := count(source, func(w string) bool {
		got[w]--
		return got[w] >= 0
	})
	return float64(found) / float64(len(source))
}
