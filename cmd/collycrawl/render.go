package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/extensions/render"
)

type renderFlags struct {
	mode, browser, waitFor string
	args, allowPost        []string
}

func (f *renderFlags) add(cmd *cobra.Command) {
	s := cmd.Flags()
	s.StringVar(&f.mode, "render", "", "run pages' scripts in Chromium or Chrome; `WHEN` is auto, for the pages that need it, or always")
	s.StringVar(&f.browser, "browser", "", "render with the program at `PATH`")
	s.StringArrayVar(&f.args, "browser-arg", nil, "start the browser with `ARG`; repeatable")
	s.StringVar(&f.waitFor, "render-wait-for", "", "read a rendered page once the selector `CSS` matches, not when it has come to rest")
	s.StringArrayVar(&f.allowPost, "render-allow-post", nil, "let scripts POST to the read-only URLs that match `REGEXP`; repeatable")
	complete(cmd, "render", "auto", "always")
	_ = cmd.MarkFlagFilename("browser")
}

// apply gives cfg a browser if the flags ask for one. closeBrowser ends it.
func (f *renderFlags) apply(cfg *crawler.Config) (closeBrowser func(), err error) {
	allowPost, err := parsePatterns("--render-allow-post", f.allowPost)
	opts := []render.Option{render.WithBrowser(f.browser), render.WithBrowserArgs(f.args...), render.WithWaitFor(f.waitFor), render.WithAllowPost(allowPost...)}
	switch {
	case err != nil:
		return nil, err
	case f.mode == "" && (f.browser != "" || f.waitFor != "" || len(f.args)+len(f.allowPost) > 0):
		return nil, errors.New("--browser, --browser-arg, --render-wait-for and --render-allow-post need --render")
	case f.mode == "":
		return func() {}, nil
	case f.mode == "auto":
		opts = append(opts, render.WithAuto())
	case f.mode != "always":
		return nil, errors.New("--render takes auto or always") // the value is not quoted, since it may be a URL with a password
	}
	browser, err := render.New(opts...)
	if err != nil {
		return nil, fmt.Errorf("--%w", err) // its errors begin with "render:"
	}
	cfg.Renderer, cfg.RenderMode = browser, f.mode
	return func() { _ = browser.Close() }, nil
}
