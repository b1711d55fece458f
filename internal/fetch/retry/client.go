package retry

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
)

// ClientError is a failure of one client's proxy, certificates or transport. Another client may well reach the site.
type ClientError struct {
	Err error
	// Isolated keeps it from counting against the host.
	Isolated bool
}

func (e *ClientError) Error() string { return e.Err.Error() }
func (e *ClientError) Unwrap() error { return e.Err }

// IsClientError reports whether err holds a *ClientError, or a timeout under Marks.OwnTimeout.
func IsClientError(err error) bool { return is[*ClientError](err) || isOwnTimeout(err) }

// IsIsolated reports whether err is such an error, and must not count against the host.
func IsIsolated(err error) bool {
	e, ok := errors.AsType[*ClientError](err)
	return ok && e.Isolated || isOwnTimeout(err)
}

func isOwnTimeout(err error) bool {
	timeout, ok := errors.AsType[interface {
		error
		OwnTimeout() bool
	}](err)
	return ok && timeout.OwnTimeout()
}

// OfClient reports whether a transport's error lies with the client.
func OfClient(err error) bool {
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		// A TLS alert that refuses the client's certificate has no type of its own.
		return opErr.Op == "proxyconnect" || opErr.Op == "remote error" && strings.Contains(opErr.Error(), "certificate")
	}
	return is[*tls.CertificateVerificationError](err) || !FromNetwork(err)
}

const ownAnswerHeader = "X-Collycrawl-Own-Answer"

// MarkOwnAnswer notes that resp may be due to its client's credentials or proxy.
func MarkOwnAnswer(resp *http.Response) {
	if resp.Header == nil {
		resp.Header = http.Header{}
	}
	resp.Header.Set(ownAnswerHeader, "1")
}

// IsOwnAnswer reports whether resp has that mark.
func IsOwnAnswer(resp *http.Response) bool { return resp.Header.Get(ownAnswerHeader) != "" }

// ClientKey returns the key under which a cache keeps what holds only for the client of ctx.
func ClientKey(ctx context.Context, key string) string {
	return fmt.Sprint(key, " client ", MarksOf(ctx).Client)
}
