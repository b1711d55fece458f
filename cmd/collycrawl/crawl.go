package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/admin"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/console"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/memlimit"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/urllist"
	"github.com/collycrawl/collycrawl/progress"
	"github.com/collycrawl/collycrawl/progress/bar"
)

func (a *app) style() console.Style {
	return console.Style{JSON: a.flags.progress, Verbose: a.flags.verbose, Quiet: a.flags.quiet, Colour: console.Colourful(a.stderr)}
}

// crawl runs a crawl from the URLs in args and in --urls. intro, if any, is logged first.
func (a *app) crawl(ctx context.Context, args []string, intro string) error {
	f, style, began := &a.flags, a.style(), time.Now()
	cfg, err := f.config()
	starts, urlErr := f.parseURLs(args)
	listen, listenErr := f.listenAddress()
	if err := cmp.Or(err, mistakenArgument(args), urlErr, listenErr); err != nil {
		return err
	}
	if f.deleteCrawl {
		return a.deleteCrawl(ctx, args)
	}
	if len(starts) == 0 && f.urls == "" {
		return errors.New("name a URL or give --urls FILE; collycrawl demo shows a crawl")
	}
	closeBrowser, err := f.startBrowsers(&cfg)
	if err != nil {
		return err
	}
	defer closeBrowser()
	list, err := a.openList(ctx)
	if err != nil {
		return err
	}
	defer list.Close()

	// The bar carries the crawler's output, so it has to exist before the crawler does.
	var running atomic.Pointer[crawler.Crawler]
	barOutput := a.stderr
	if f.progress || f.quiet {
		barOutput = io.Discard
	}
	display := bar.Start(barOutput, func() progress.Stats {
		if c := running.Load(); c != nil {
			return c.Stats()
		}
		return progress.Stats{}
	})
	defer display.Stop()
	stderr := zerolog.SyncWriter(interruptible(ctx, display.Writer(a.stderr)))
	cfg.Records, cfg.Log = interruptible(ctx, display.Writer(a.stdout)), style.Logger(stderr)
	if f.progress {
		cfg.Progress = stderr
	}
	if intro != "" {
		cfg.Log.Info().Str("event", "demo").Msg(intro)
	}
	if f.format != "html" {
		memlimit.CollectLess()
	}
	mendLastLine(a.stdout, &cfg.Log)
	warnOfFileName(cfg.OutDir, &cfg.Log)
	if cfg.Cookies, err = readCookies(f.cookies, &cfg.Log); err != nil {
		return err
	}

	if f.redis != "" {
		store, err := a.openRedis(ctx, &cfg)
		if err != nil {
			return redisError(err)
		}
		defer store.Close()
	}
	c, err := crawler.New(cfg)
	if err != nil {
		return failure{err}
	}
	running.Store(c)
	if err := a.feed(c, starts, list); err != nil {
		_ = c.Close()
		return err
	}
	err = a.serveAndRun(ctx, c, listen, &cfg.Log)

	display.Stop()
	summary := c.Summary()
	summary.Elapsed, summary.Interrupted = time.Since(began).Round(100*time.Millisecond).Seconds(), ctx.Err() != nil
	style.Summary(stderr, summary)
	if err := cmp.Or(err, c.Close()); err != nil {
		return failure{err}
	}
	return f.verdict(summary)
}

func (f *flags) listenAddress() (string, error) {
	if f.listen == "" {
		return "", nil
	}
	address, err := admin.Address(f.listen)
	if err != nil {
		return "", fmt.Errorf("--listen %q: %w", f.listen, err)
	}
	return address, nil
}

func (a *app) serveAndRun(ctx context.Context, c *crawler.Crawler, listen string, log *zerolog.Logger) error {
	if listen != "" {
		bound, stop, err := admin.Serve(listen, admin.Handler(c, os.Getenv(admin.TokenVariable), a.flags.keyDirectory))
		if err != nil {
			return fmt.Errorf("--listen: cannot listen: %w", err)
		}
		defer stop()
		log.Info().Str("event", "listen").Stringer("address", bound).Msg("serving /stats and /metrics")
	}
	return c.Run(ctx)
}

// openList returns the list of --urls, whose reading ends when ctx does.
func (a *app) openList(ctx context.Context) (io.ReadCloser, error) {
	source := io.NopCloser(a.stdin)
	switch a.flags.urls {
	case "":
		return io.NopCloser(strings.NewReader("")), nil
	case "-":
	default:
		file, err := os.Open(a.flags.urls)
		if err != nil {
			return nil, fmt.Errorf("--urls: %w", err)
		}
		source = file
	}
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		defer source.Close()
		_, err := io.Copy(writer, source)
		writer.CloseWithError(err)
	}()
	return reader, nil
}

func (a *app) feed(c *crawler.Crawler, starts []*url.URL, list io.Reader) error {
	named := len(starts)
	for _, u := range starts {
		c.AddSeed(u, true)
	}
	var refused error
	err := urllist.Read(list, func(u *url.URL) {
		if refused = cmp.Or(refused, a.flags.audience.admit(u)); refused == nil {
			named++
			c.AddSeed(u, false)
		}
	}, c.BadLine)
	if err := cmp.Or(err, refused); err != nil {
		return fmt.Errorf("--urls: %w", err)
	}
	if named == 0 {
		return fmt.Errorf("--urls %s holds no URL", a.flags.urls)
	}
	return a.flags.audience.complete()
}
