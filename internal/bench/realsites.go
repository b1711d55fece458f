//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/collycrawl/collycrawl/internal/testsite/realsite"
)

// realSites measures traps and refreshes on real servers.
func realSites() {
	const article = `^/index\.php/(Doc_[^/?]+|Main_Page)$`
	const skipTraps = "--skip-traps"
	onServer(func(s *realsite.Server) error {
		return allOf(s.MediaWiki,
			trapCrawl{s, "MediaWiki, skip-traps", "/index.php/Main_Page", article, 301, 375, skipTraps}.run,
			trapCrawl{s, "MediaWiki, cap of 400", "/index.php/Main_Page", article, 301, 410, "--max-pages=400"}.run)
	}, realsite.PHP, realsite.MediaWikiRoot)
	onServer(func(s *realsite.Server) error {
		return allOf(s.DokuWiki, trapCrawl{s, "DokuWiki, skip-traps", "/doku.php", `\?id=lib:[^&]+$`, 150, 190, skipTraps}.run)
	}, realsite.PHP, realsite.DokuWikiRoot)
	onServer(func(s *realsite.Server) error {
		return allOf(func() error { return s.Apache(realsite.Texts) }, trapCrawl{s, "Apache, skip-traps", "/", `\.txt$`, 497, 535, skipTraps}.run)
	}, realsite.ApacheProgram)
	onServer(refreshBehind("nginx", (*realsite.Server).Nginx), realsite.NginxProgram)
	onServer(refreshBehind("Apache", (*realsite.Server).Apache), realsite.ApacheProgram)
}

// onServer stops the server before an error ends the process.
func onServer(use func(*realsite.Server) error, needs ...string) {
	s := must(realsite.New(append(needs, realsite.Texts)...))
	err := use(s)
	check(s.Close())
	check(err)
}

func allOf(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// trapCrawl must find all the pages whose URLs match content, in at most limit requests.
type trapCrawl struct {
	server               *realsite.Server
	name, start, content string
	pages, limit         int
	flag                 string
}

func (c trapCrawl) run() error {
	const sideFiles = 2 // robots.txt, and the guess at a sitemap
	records, err := c.server.Crawl(context.Background(), c.start, c.flag)
	content, found, last, requests := regexp.MustCompile(c.content), 0, 0, sideFiles
	for _, record := range records {
		requests++
		if record.FinalURL != "" {
			requests++
		}
		if record.Outcome == "read" && content.MatchString(cmp.Or(strings.TrimPrefix(record.FinalURL, "http://"+c.server.Address), record.URL)) {
			found, last = found+1, requests
		}
	}
	judged(c.name, fmt.Sprintf("%d of %d pages in %d requests, the last at %d", found, c.pages, requests, last), found == c.pages && requests <= c.limit)
	return err
}

func refreshBehind(name string, serve func(*realsite.Server, string) error) func(*realsite.Server) error {
	return func(s *realsite.Server) error {
		got, err := s.RefreshManual(context.Background(), serve, ".")
		judged("refresh, "+name, fmt.Sprintf("%d of %d URLs named, %d pages downloaded", len(got.Named), got.URLs, got.Downloaded),
			maps.Equal(got.Named, got.Want) && got.Downloaded == 4)
		return err
	}
}
