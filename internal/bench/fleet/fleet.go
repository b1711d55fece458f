// Package fleet measures the pace that processes share through Redis.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/internal/testsite/worker"
)

// Child reports whether this process was started as one of Run's workers, and
// if so does its work first. Call it first in main.
func Child() bool { return worker.Child() }

// Run prints the results. A target that is missed is not an error.
func Run(ctx context.Context, out io.Writer) error {
	server, err := testsite.NewRedis()
	if errors.Is(err, testsite.ErrNoRedis) {
		_, err = fmt.Fprintln(out, "fleet: skipped, since redis-server is not on PATH")
		return err
	}
	if err != nil {
		return err
	}
	defer server.Close()
	if err := onePace(ctx, out, server); err != nil {
		return err
	}
	for _, members := range []int{1, 4} {
		if err := capacity(ctx, out, server, members); err != nil {
			return err
		}
	}
	return nil
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "missed"
}
