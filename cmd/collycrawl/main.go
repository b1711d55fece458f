// Command collycrawl is a polite web crawler. Run collycrawl --help for its use.
package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/console"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/memlimit"
)

const version = "0.1.0"

const (
	exitOK          = 0
	exitFailed      = 1
	exitUsage       = 2
	exitURLsFailed  = 3
	exitInterrupted = 130
)

// errRefused ends check with exitFailed. Its report has said why.
var errRefused = errors.New("a URL is refused")

// errURLsFailed ends a crawl under --fail-on-errors with exitURLsFailed.
var errURLsFailed = errors.New("URLs that failed")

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
	switch _, failed := errors.AsType[failure](err); {
	case ctx.Err() != nil && (!failed || errors.Is(err, context.Canceled)):
		return exitInterrupted
	case err == nil:
		return exitOK
	case errors.Is(err, errRefused):
		return exitFailed
	case errors.Is(err, errURLsFailed):
		style.Error(interruptible(ctx, a.stderr), err)
		return exitURLsFailed
	case failed:
		style.Error(interruptible(ctx, a.stderr), err)
		return exitFailed
	}
	style.Error(a.stderr, usageError(err))
	return exitUsage
}
