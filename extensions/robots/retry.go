package robots

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/internal/base/sidefile"
	"github.com/collycrawl/collycrawl/internal/base/urls"
	"github.com/collycrawl/collycrawl/limits"
)

const (
	maxAttempts = 3
	firstPause  = 500 * time.Millisecond // doubles for each retry
	// retryWindow bounds all retries together, from the first failure on.
	retryWindow = 10 * time.Second
)

// fetch gets the file, and tries again where that may help.
func (f fetcher) fetch(ctx context.Context) (*record, error) {
	r, cause := f.attempt(ctx)
	if cause == nil {
		return r, nil
	}
	deadline := time.Now().Add(retryWindow)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for retry := 0; retry < maxAttempts-1 && mayHeal(cause); retry++ {
		pause := max(firstPause<<retry, retryAfter(cause))
		if held, ok := errors.AsType[*limits.Error](cause); ok {
			pause = max(pause, time.Until(held.RetryAt))
		}
		if pause >= time.Until(deadline) || !sleep(ctx, pause) {
			break
		}
		r, err := f.attempt(ctx)
		if err == nil {
			return r, nil
		}
		if ctx.Err() != nil || time.Until(deadline) <= 0 {
			break // what the site did says more than our deadline
		}
		cause = err
	}
	return nil, newFetchError(urls.Origin(f.first.URL), cause)
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// mayHeal reports whether trying again within seconds can give another result.
func mayHeal(err error) bool {
	if e, ok := errors.AsType[retryable](err); ok && !e.Retryable() {
		return false
	}
	if e, ok := errors.AsType[*net.DNSError](err); ok && e.IsNotFound {
		return false
	}
	badCertificate := is[*tls.CertificateVerificationError](err) || is[x509.UnknownAuthorityError](err) ||
		is[x509.HostnameError](err) || is[x509.CertificateInvalidError](err)
	notTLS := is[tls.RecordHeaderError](err) || errors.Is(err, http.ErrSchemeMismatch)
	return !badCertificate && !notTLS && !is[sidefile.SlowError](err)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
