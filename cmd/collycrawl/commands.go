package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/admin"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/demo"
)

const about = `collycrawl crawls sites as fast as they allow, and no faster. It obeys robots.txt,
Crawl-delay, Retry-After, stated rate limits and AI opt-outs.

It stays on each URL's host, reads its sitemaps, follows links, and writes one JSON
line for each URL to standard output. A bare example.com means https.

Exit status: 0 the crawl ran to its end; 1 no page could be read, or the output could
not be written; 2 wrong usage; 3 a URL failed, under --fail-on-errors; 130 interrupted.`

const examples = `  collycrawl demo
  collycrawl example.com > pages.jsonl
  collycrawl --state crawl.state --out pages --max-pages 0 example.com >> pages.jsonl
  collycrawl --no-parent --format markdown --out corpus example.com/manual/
  collycrawl --fail-on-errors example.com > links.jsonl
  collycrawl --urls list.txt --max-depth 0 --accept pdf --out pages
  collycrawl --rate 50 --adaptive-rate-limit --listen 9090 example.com
  collycrawl check https://example.com/private/`

func (a *app) command() *cobra.Command {
	root := &cobra.Command{
		Use:               "collycrawl [flags] URL...",
		Short:             "A polite web crawler",
		Long:              about,
		Example:           examples,
		Version:           version,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		SilenceErrors:     true,
		SilenceUsage:      true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := mistypedCommand(cmd, args); err != nil {
				return err
			}
			return a.crawl(cmd.Context(), args, "")
		},
	}
	root.SetVersionTemplate("collycrawl {{.Version}}\n")
	root.SetUsageFunc(writeUsage)
	root.SetFlagErrorFunc(suggestFlag)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	a.flags.addPolite(root)
	a.flags.addCrawl(root)
	root.AddCommand(a.checkCommand(), a.demoCommand())
	return root
}

func (a *app) demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "demo [flags]",
		Short:             "Crawl a built-in local site that shows every behaviour",
		Example:           "  collycrawl demo\n  collycrawl demo --progress",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			address, stop, err := admin.Serve("127.0.0.1:0", demo.Handler())
			if err != nil {
				return failure{fmt.Errorf("cannot start the demo site: %w", err)}
			}
			defer stop()
			return a.crawl(cmd.Context(), []string{"http://" + address.String() + "/"}, demo.About)
		},
	}
	a.flags.addPolite(cmd)
	a.flags.addCrawl(cmd)
	return cmd
}
