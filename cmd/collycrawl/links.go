package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/linkcheck"
	"github.com/collycrawl/collycrawl/progress/bar"
)

// linkFlags are the flags of a crawl that links takes too, beside those of check.
const linkFlags = "include exclude no-parent subdomains no-sitemaps follow-actions max-depth max-pages max-page-mib parallel retries " +
	"max-retry-after give-up-after adaptive-rate-limit ignore-robots max-bandwidth render browser browser-arg render-wait-for render-allow-post"

// linksPageMiB is the default limit on a page, which is higher than a crawl's since none is kept.
const linksPageMiB = 64

func (a *app) linksCommand() *cobra.Command {
	var check linkcheck.Check
	cmd := &cobra.Command{
		Use:   "links [flags] URL...|DIR",
		Short: "Check every link of a site, or of a folder of built HTML",
		Long: `Check every link of a site, or of a folder of built HTML. Other sites' URLs are checked,
and never crawled. A link is broken only on evidence; what cannot be told is unchecked.

Exit status: 0 nothing is broken; 3 something is; 1 nothing is, but the site could not
be checked whole; 2 wrong usage; 130 interrupted.`,
		Example: "  collycrawl links example.com\n  collycrawl links --offline public/\n  collycrawl links --json --accept-status 403,999 example.com",
		RunE:    func(cmd *cobra.Command, args []string) error { return a.links(cmd, &check, args) },
	}
	s := cmd.Flags()
	s.BoolVar(&a.flags.json, "json", false, "print one JSON line for each target")
	s.BoolVar(&check.Offline, "offline", false, "leave out links to other sites")
	s.IntSliceVar(&check.AcceptStatus, "accept-status", nil, "take the statuses in `LIST` for ok")
	s.DurationVar(&check.OtherSitesTime, "other-sites-time", 5*time.Minute, "leave unchecked what other sites have not answered in this time")
	a.flags.addPolite(cmd)
	var crawl cobra.Command
	a.flags.addCrawl(&crawl)
	for name := range strings.FieldsSeq(linkFlags) {
		if flag := crawl.Flags().Lookup(name); flag != nil {
			s.AddFlag(flag)
		}
	}
	s.Lookup("max-pages").DefValue, s.Lookup("max-pages").Usage = "0", "request at most `N` URLs in each domain (0: no cap)"
	s.Lookup("max-page-mib").DefValue, s.Lookup("max-page-mib").Usage = strconv.Itoa(linksPageMiB), "read no links from a page that is over `N` MiB"
	for _, name := range []string{"purpose", "respect-noindex", "no-respect-ai-optout"} {
		s.Lookup(name).Hidden = true // opt-outs hide no link
	}
	return cmd
}

func (a *app) links(cmd *cobra.Command, check *linkcheck.Check, args []string) error {
	f, ctx := &a.flags, cmd.Context()
	if !cmd.Flags().Changed("max-pages") {
		f.cfg.MaxPages = 0
	}
	if !cmd.Flags().Changed("max-page-mib") {
		f.maxPageMiB = linksPageMiB
	}
	cfg, err := f.config()
	switch i := slices.IndexFunc(args, isFolder); {
	case err != nil:
		return err
	case len(args) == 0 || i >= 0 && len(args) > 1:
		return errors.New("links needs URLs, or one folder")
	case check.OtherSitesTime <= 0:
		return errors.New("--other-sites-time must be positive")
	case i == 0 && cmd.Flags().Changed("render"):
		return errors.New("--render needs a served site; serve the folder, and name its URL")
	case i == 0:
		check.Folder, args = args[0], nil
	}
	starts, err := f.parseURLs(args)
	if err := cmp.Or(mistakenArgument(args), err, f.audience.complete()); err != nil {
		return err
	}
	style := a.style()
	warnings := style.Logger(interruptible(ctx, a.stderr))
	style.Quiet = !style.Verbose && !cfg.IgnoreRobots // the report says it all
	cfg.Log = style.Logger(zerolog.SyncWriter(interruptible(ctx, a.stderr)))
	if cfg.Cookies, err = readCookies(f.cookies, &warnings); err != nil {
		return err
	}
	closeBrowser, err := f.startBrowsers(&cfg)
	if err != nil {
		return err
	}
	defer closeBrowser()
	if err := check.Start(cfg, starts); err != nil {
		return failure{err}
	}
	barOutput := a.stderr
	if f.quiet || f.verbose {
		barOutput = io.Discard
	}
	display := bar.Start(barOutput, check.Stats)
	err = check.Run(ctx)
	if display.Stop(); err != nil {
		return failure{err}
	}
	outcome, err := check.Report(interruptible(ctx, a.stdout), f.json)
	gaps := ""
	if outcome.Gaps != nil {
		gaps = "the site was not checked whole: " + strings.Join(outcome.Gaps[:min(len(outcome.Gaps), 5)], "; ")
	}
	switch {
	case err != nil:
		return failure{fmt.Errorf("cannot write the report: %w", err)}
	case outcome.Broken > 0:
		return ending{exitURLsFailed, errors.New(strings.TrimSuffix(fmt.Sprintf("broken links: %d; %s", outcome.Broken, gaps), "; "))}
	case gaps != "":
		return ending{exitFailed, errors.New(gaps)}
	}
	return nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
