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

// A slot makes the engines for one PDF at a time. It is empty until it is first needed.
type slot struct {
	pool pdfium.Pool
	// interrupt stops the engine at work, and spoils the pool. An engine's own Kill is safe only while it is idle.
	interrupt context.CancelFunc
}

var freeSlots = func() chan *slot {
	slots := make(chan *slot, maxEngines)
	for range maxEngines {
		slots <- &slot{}
	}
	return slots
}()

// compiled holds PDFium as machine code. Compiling takes seconds, so one slot does it and the other waits.
var compiled struct {
	sync.Mutex
	cache wazero.CompilationCache
}

func (s *slot) start() error {
	compiled.Lock()
	defer compiled.Unlock()
	if dir, err := os.UserCacheDir(); err == nil && compiled.cache == nil {
		compiled.cache, _ = wazero.NewCompilationCacheWithDir(filepath.Join(dir, "collycrawl"))
	}
	if compiled.cache != nil && s.startFrom(compiled.cache) == nil {
		return nil
	}
	compiled.cache = wazero.NewCompilationCache() // a missing, full or damaged folder only costs time
	return s.startFrom(compiled.cache)
}

func (s *slot) startFrom(cache wazero.CompilationCache) (err error) {
	var ctx context.Context
	ctx, s.interrupt = context.WithCancel(context.Background())
	s.pool, err = webassembly.Init(webassembly.Config{
		Context:  ctx,
		MaxTotal: 1,
		FSConfig: wazero.NewFSConfig(), // the default is all of the machine's files
		Stdout:   io.Discard,
		Stderr:   io.Discard,
		RuntimeConfig: wazero.NewRuntimeConfig().
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
			WithMemoryLimitPages(maxMemory / wasmMemoryPage).
			WithCloseOnContextDone(true).
			WithCompilationCache(cache),
	})
	return err
}

func (s *slot) newEngine() (engine, error) {
	if s.pool == nil {
		if err := s.start(); err != nil {
			return nil, err
		}
	}
	return s.pool.GetInstanceWithContext(context.Background())
}

// withEngine gives work a new engine, and stops it when ctx ends or the time is up.
// The engine is thrown away with all that it has open, so no PDF can affect the next.
func withEngine(ctx context.Context, limit time.Duration, work func(engine) error) error {
	var s *slot
	select {
	case s = <-freeSlots:
		defer func() { freeSlots <- s }()
	case <-ctx.Done():
		return ctx.Err()
	}
	e, err := s.newEngine()
	if err != nil {
		return fmt.Errorf("the PDF engine cannot start: %w", err)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = work(e)
	}()
	stopped := await(ctx, limit, done)
	if stopped != nil {
		s.interrupt()
		<-done
	}
	_ = e.Kill()
	if stopped != nil {
		_ = s.pool.Close()
		s.pool = nil
	}
	return cmp.Or(stopped, err)
}

// await returns nil when done is closed, or else why it waits no longer.
// Time is counted in ticks, of which a machine that sleeps misses all but one.
func await(ctx context.Context, limit time.Duration, done <-chan struct{}) error {
	const ticks = 1000
	ticker := time.NewTicker(limit / ticks)
	defer ticker.Stop()
	for range ticks {
		select {
		case <-done:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
	}
	return fmt.Errorf("%w: it takes longer than %v to read", ErrLimit, limit)
}
