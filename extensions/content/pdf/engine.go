package pdf

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	maxEngines     = 2
	maxMemory      = 512 << 20
	wasmMemoryPage = 64 << 10
)

// An engine is one instance of PDFium, with memory of its own.
type engine = pdfium.Pdfium

// engines compiles PDFium when it is first needed. That takes seconds unless it is in the cache.
var engines = sync.OnceValues(func() (pdfium.Pool, error) {
	if dir, err := os.UserCacheDir(); err == nil {
		if cache, err := wazero.NewCompilationCacheWithDir(filepath.Join(dir, "collycrawl")); err == nil {
			if pool, err := newPool(cache); err == nil {
				return pool, nil
			}
		}
	}
	return newPool(wazero.NewCompilationCache()) // a missing, full or damaged cache only costs time
})

func newPool(cache wazero.CompilationCache) (pdfium.Pool, error) {
	return webassembly.Init(webassembly.Config{
		MaxTotal: maxEngines,
		FSConfig: wazero.NewFSConfig(), // the default is all of the machine's files
		Stdout:   io.Discard,
		Stderr:   io.Discard,
		RuntimeConfig: wazero.NewRuntimeConfig().
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
			WithMemoryLimitPages(maxMemory / wasmMemoryPage).
			WithCloseOnContextDone(true).
			WithCompilationCache(cache),
	})
}

// withEngine gives work a new engine, and stops it when ctx ends or the time is up.
// The engine is thrown away with all that it has open, so no PDF can affect the next.
func withEngine(ctx context.Context, limit time.Duration, work func(engine) error) error {
	pool, err := engines()
	if err != nil {
		return fmt.Errorf("the PDF engine cannot start: %w", err)
	}
	e, err := pool.GetInstanceWithContext(ctx)
	if err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("the PDF engine cannot start: %w", err))
	}
	done := make(chan error, 1)
	var worker sync.WaitGroup
	worker.Go(func() { done <- work(e) })
	defer worker.Wait()
	defer func() { _ = e.Kill() }()

	// Time is counted in ticks, of which a machine that sleeps misses all but one.
	const ticks = 1000
	ticker := time.NewTicker(limit / ticks)
	defer ticker.Stop()
	for range ticks {
		select {
		case err := <-done:
			return err
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
	}
	return fmt.Errorf("%w: it takes longer than %v to read", ErrLimit, limit)
}
