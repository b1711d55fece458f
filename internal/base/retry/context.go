package retry

import (
	"context"
	"sync/atomic"
)

type (
	kindKey    struct{}
	noLoginKey struct{}
	skippedKey struct{}
	patientKey struct{}
)

// WithKind marks the requests made with ctx. Without a mark they are pages.
func WithKind(ctx context.Context, kind Kind) context.Context {
	return context.WithValue(ctx, kindKey{}, kind)
}

// KindOf returns what WithKind set.
func KindOf(ctx context.Context) Kind {
	kind, _ := ctx.Value(kindKey{}).(Kind)
	return kind
}

// WithoutLogin is for a caller that cannot log in again. A 403 to its cookies is then like any other.
func WithoutLogin(ctx context.Context) context.Context {
	return context.WithValue(ctx, noLoginKey{}, true)
}

// CanLogIn reports whether ctx lacks the mark of WithoutLogin.
func CanLogIn(ctx context.Context) bool { return ctx.Value(noLoginKey{}) == nil }

// WithSkipped lets a caller say, before it closes a page's body, that the page was
// skipped. Such a page is never asked for again as a probe.
func WithSkipped(ctx context.Context, skipped *atomic.Bool) context.Context {
	return context.WithValue(ctx, skippedKey{}, skipped)
}

// IsSkipped reads the flag of WithSkipped.
func IsSkipped(ctx context.Context) bool {
	skipped, ok := ctx.Value(skippedKey{}).(*atomic.Bool)
	return ok && skipped.Load()
}

// WithRobotsPatience has a server error on robots.txt waited out for a minute. It is for
// a caller whose pages would otherwise all be lost.
func WithRobotsPatience(ctx context.Context) context.Context {
	return context.WithValue(ctx, patientKey{}, true)
}
