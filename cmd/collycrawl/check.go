package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/console"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/extensions/robots"
)

type checkFlags struct {
	json       bool
	robotsFile string
	wait       time.Duration
}

func (a *app) checkCommand() *cobra.Command {
	var own checkFlags
	cmd := &cobra.Command{
		Use:   "check [flags] URL...",
		Short: "Say whether and how fast each URL may be fetched, and which line decides",
		Long: `Say whether and how fast each URL may be fetched, and which line of robots.txt decides.
An allowed page is fetched, at the site's pace, to find its opt-outs.

Exit status: 0 every URL is allowed; 1 one is refused, or its robots.txt could not be
fetched; 2 wrong usage; 130 interrupted.`,
		Example: `  collycrawl check https://example.com/private/
  collycrawl check --json --robots-agent mybot example.com/a example.com/b
  collycrawl check --robots-file robots.txt https://example.com/search?q=1`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.check(cmd.Context(), own, args) },
	}
	cmd.Flags().BoolVar(&own.json, "json", false, "print one JSON line for each URL")
	cmd.Flags().StringVar(&own.robotsFile, "robots-file", "", "judge against `FILE`, and use no network")
	cmd.Flags().DurationVar(&own.wait, "wait", 10*time.Second, "leave a page unfetched if its turn is further off than this")
	_ = cmd.MarkFlagFilename("robots-file")
	a.flags.addPolite(cmd)
	return cmd
}

func (a *app) check(ctx context.Context, own checkFlags, args []string) error {
	cfg, err := a.flags.config()
	targets, urlErr := a.flags.parseURLs(args)
	file, fileErr := readRobotsFile(own.robotsFile)
	if err := cmp.Or(err, urlErr, fileErr); err != nil {
		return err
	}
	if len(targets) == 0 {
		return errors.New("check needs a URL")
	}
	if own.wait < 0 {
		return errors.New("--wait cannot be negative")
	}
	style := a.style()
	style.Quiet = !style.Verbose // the report says it all
	cfg.Log = style.Logger(interruptible(ctx, a.stderr))
	warnings := a.style().Logger(interruptible(ctx, a.stderr))
	if cfg.Cookies, err = readCookies(a.flags.cookies, &warnings); err != nil {
		return err
	}

	stdout := interruptible(ctx, a.stdout)
	encoder := json.NewEncoder(stdout)
	encoder.SetEscapeHTML(false)
	var verdict error
	check := crawler.Check{File: file, MaxCrawlDelay: a.flags.maxCrawlDelay, Wait: own.wait}
	err = check.Run(ctx, cfg, targets, func(r *crawler.Report) error {
		if !r.Allowed {
			verdict = errRefused
		}
		if own.json {
			return encoder.Encode(r)
		}
		return console.Report(stdout, r)
	})
	if err != nil {
		return failure{err}
	}
	return verdict
}

func readRobotsFile(path string) (*robots.File, error) {
	if path == "" {
		return nil, nil
	}
	data, err := readFileHead(path, robots.MaxSize+1)
	if err != nil {
		return nil, fmt.Errorf("--robots-file: %w", err)
	}
	return robots.Parse(data), nil
}
