package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/console"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/extensions/robots"
)

func (a *app) checkCommand() *cobra.Command {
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
		RunE:              func(cmd *cobra.Command, args []string) error { return a.check(cmd.Context(), args) },
	}
	cmd.Flags().BoolVar(&a.flags.json, "json", false, "print one JSON line for each URL")
	cmd.Flags().StringVar(&a.flags.robotsFile, "robots-file", "", "judge against `FILE`, and use no network")
	cmd.Flags().DurationVar(&a.flags.wait, "wait", 10*time.Second, "leave a page unfetched if its turn is further off than this")
	_ = cmd.MarkFlagFilename("robots-file")
	a.flags.addPolite(cmd)
	return cmd
}

func (a *app) check(ctx context.Context, args []string) error {
	cfg, err := a.flags.config()
	targets, urlErr := a.flags.parseURLs(args)
	file, fileErr := readRobotsFile(a.flags.robotsFile)
	if err := cmp.Or(err, urlErr, fileErr, a.flags.audience.complete()); err != nil {
		return err
	}
	if len(targets) == 0 {
		return errors.New("check needs a URL")
	}
	style := a.style()
	style.Quiet = !style.Verbose // the report says it all
	cfg.Log = style.Logger(interruptible(ctx, a.stderr))
	warnings := a.style().Logger(interruptible(ctx, a.stderr))
	if cfg.Cookies, err = readCookies(a.flags.cookies, &warnings); err != nil {
		return err
	}

	stdout := interruptible(ctx, a.stdout)
	var verdict error
	check := crawler.Check{File: file, MaxCrawlDelay: a.flags.maxCrawlDelay, Wait: a.flags.wait}
	err = check.Run(ctx, cfg, targets, func(r *crawler.Report) error {
		r.Settings = a.flags.file.applyingTo(r.URL)
		if !r.Allowed {
			verdict = errRefused
		}
		if a.flags.json {
			return crawler.WriteJSON(stdout, r)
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
