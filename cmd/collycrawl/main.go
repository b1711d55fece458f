// Command collycrawl is a polite web crawler. Run collycrawl --help for its use.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/admin"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/console"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/demo"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/memlimit"
)

const version = "0.1.0"

// errRefused ends check with exitFailed. Its report has said why.
var errRefused = errors.New("a URL is refused")

// failure is an error that is not the command line's fault. All others are wrong usage.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// app is one run of the command.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	flags          flags
}

func main() {
	// A closed pipe must be a write error, so that the state is saved and the exit status is ours.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C kills
	go memlimit.Follow(ctx)
	os.Exit((&app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}).run(ctx, os.Args[1:]))
}

func (a *app) run(ctx context.Context, args []string) int {
	root := a.command()
	root.SetArgs(append([]string{}, args...)) // nil would mean os.Args
	err := root.ExecuteContext(ctx)

	style := console.Style{JSON: a.flags.progress || asksForProgress(args)}
	end, ended := errors.AsType[ending](err)
	switch _, failed := errors.AsType[failure](err); {
	case ctx.Err() != nil && (!failed || errors.Is(err, context.Canceled)):
		return exitInterrupted
	case err == nil:
		return exitOK
	case errors.Is(err, errRefused):
		return exitFailed
	case ended:
		style.Error(interruptible(ctx, a.stderr), err)
		return end.status
	case failed:
		style.Error(interruptible(ctx, a.stderr), err)
		return exitFailed
	}
	style.Error(a.stderr, usageError(err))
	return exitUsage
}

const about = `collycrawl crawls sites as fast as they allow, and no faster. It obeys robots.txt,
Crawl-delay, Retry-After, stated rate limits and AI opt-outs.

It stays on each URL's host, reads its sitemaps, follows links, and writes one JSON
line for each URL to standard output. A bare example.com means https.

Exit status: 0 the crawl ran to its end; 1 no page could be read, the sites shut most
URLs out, or the output could not be written; 2 wrong usage; 3 a URL failed or the crawl
is incomplete, under --fail-on-errors; 4 a refresh held its changes back;
5 --max-time or --max-bytes ended the run; 130 interrupted.`

const examples = `  collycrawl demo
  collycrawl example.com > pages.jsonl
  collycrawl --state crawl.state --out pages --max-pages 0 example.com >> pages.jsonl
  collycrawl --no-parent --format markdown --out corpus example.com/manual/
  collycrawl --urls list.txt --max-depth 0 --accept pdf --out pages
  collycrawl --rate 50 --adaptive-rate-limit --listen 9090 example.com
  collycrawl links example.com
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
	root.AddCommand(a.checkCommand(), a.linksCommand(), a.listCommand(), a.demoCommand(), a.keyCommand())
	a.flags.addSettings(root)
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
