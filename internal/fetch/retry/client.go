package retry

import (
	"crypto/tls"
	"errors"
	"net"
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

// IsClientError reports whether err holds a *ClientError.
func IsClientError(err error) bool { return is[*ClientError](err) }

// IsIsolated reports whether err holds a *ClientError that must not count against the host.
func IsIsolated(err error) bool {
	e, ok := errors.AsType[*ClientError](err)
	return ok && e.Isolated
}

// OfClient reports whether a transport's error lies with the client.
func OfClient(err error) bool {
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		// A TLS alert that refuses the client's certificate has no type of its own.
		return opErr.Op == "proxyconnect" || opErr.Op == "remote error" && strings.Contains(opErr.Error(), "certificate")
	}
	return is[*tls.CertificateVerificationError](err) || !FromNetwork(err)
}
