package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
)

// startBrowsers gives cfg and each of its sites the browser that its settings ask for. Equal settings share one.
func (f *flags) startBrowsers(cfg *crawler.Config) (closeAll func(), err error) {
	var closers []func()
	closeAll = func() {
		for _, closeBrowser := range closers {
			closeBrowser()
		}
	}
	started := map[string]*crawler.Config{}
	start := func(r renderFlags, cfg *crawler.Config) error {
		id := fmt.Sprintf("%q", r)
		if same := started[id]; same != nil {
			cfg.Renderer, cfg.RenderMode = same.Renderer, same.RenderMode
			return nil
		}
		closeBrowser, err := r.apply(cfg)
		if err == nil {
			started[id], closers = cfg, append(closers, closeBrowser)
		}
		return err
	}
	for _, host := range slices.Sorted(maps.Keys(f.siteRender)) {
		if err := start(f.siteRender[host], cfg.Sites[host]); err != nil {
			closeAll()
			return nil, f.file.sections()[host].Errorf("%w", err)
		}
	}
	// Without --render, the browser's flags may be meant for the sections alone.
	if f.render.mode != "" || len(f.siteRender) == 0 {
		if err := start(f.render, cfg); err != nil {
			closeAll()
			return nil, err
		}
	}
	return closeAll, nil
}
