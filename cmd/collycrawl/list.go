package main

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"

	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/urllist"
)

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

func (a *app) feed(c *crawler.Crawler, starts []*url.URL, list io.Reader, log *zerolog.Logger) error {
	named := len(starts)
	for _, u := range starts {
		c.AddSeed(u, true)
	}
	err := urllist.Read(list, func(u *url.URL) {
		named++
		c.AddSeed(u, false)
	}, func(line int, err error) {
		log.Error().Str("event", "bad-line").Int("line", line).Msgf("--urls line %d: %v", line, err)
	})
	if err != nil {
		return fmt.Errorf("--urls: %w", err)
	}
	if named == 0 {
		return fmt.Errorf("--urls %s holds no URL", a.flags.urls)
	}
	return nil
}
