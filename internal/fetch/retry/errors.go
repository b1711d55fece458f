package retry

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"
)

// Transient reports whether err is a reset or a timeout, which is worth a retry at once.
func Transient(err error) bool {
	if e, ok := errors.AsType[retryable](err); err == nil || ok && !e.Retryable() {
		return false
	}
	if IsTimeout(err) || is[tunnelError](err) {
		return true
	}
	for _, broken := range []error{io.EOF, io.ErrUnexpectedEOF, io.ErrClosedPipe, syscall.ECONNRESET, syscall.ECONNABORTED, syscall.EPIPE} {
		if errors.Is(err, broken) {
			return true
		}
	}
	if opErr, ok := errors.AsType[*net.OpError](err); ok && (opErr.Op == "read" || opErr.Op == "write") {
		return true
	}
	// net/http exports no type for these.
	text := err.Error()
	return slices.ContainsFunc([]string{
		"stream error:", "GOAWAY", "client conn could not be established", "server closed idle connection", "client connection lost", "connection error:",
		"malformed HTTP", "malformed MIME header", "chunked encoding", "chunk length", "chunked line", "bad Content-Length",
	}, func(sign string) bool { return strings.Contains(text, sign) })
}

// IsTimeout reports whether err is one.
func IsTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && netErr.Timeout()
}

// NotSent reports whether err proves that the request never reached its site.
func NotSent(err error) bool {
	opErr, ok := errors.AsType[*net.OpError](err)
	return ok && (opErr.Op == "dial" || opErr.Op == "proxyconnect") || is[*net.DNSError](err) || is[*tls.CertificateVerificationError](err) ||
		is[tunnelError](err)
}

// FromNetwork tells what a site or the way to it did from what a guard or the user's own transport refused.
func FromNetwork(err error) bool {
	if e, ok := errors.AsType[retryable](err); ok && !e.Retryable() || IsIsolated(err) {
		return false
	}
	return NotSent(err) || is[*net.OpError](err) || Transient(err) || Hopeless(err)
}

// ErrBodyChanged is a body that broke off, and could not go on from a new response.
var ErrBodyChanged = errors.New("the page had changed when it was asked for again")

// ErrUnanswered is a reused connection that closed before any answer came.
var ErrUnanswered = fmt.Errorf("the connection was closed without an answer: %w", io.ErrUnexpectedEOF)

// Hopeless reports whether trying again within seconds would give the same error.
func Hopeless(err error) bool {
	if e, ok := errors.AsType[retryable](err); ok && !e.Retryable() {
		return true
	}
	if e, ok := errors.AsType[*net.DNSError](err); ok && e.IsNotFound {
		return true
	}
	badCertificate := is[*tls.CertificateVerificationError](err) || is[x509.UnknownAuthorityError](err) ||
		is[x509.HostnameError](err) || is[x509.CertificateInvalidError](err)
	return badCertificate || is[tls.RecordHeaderError](err) || errors.Is(err, http.ErrSchemeMismatch)
}

// retryable is an error that says for itself whether a later try may work.
type retryable interface {
	error
	Retryable() bool
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// MayPass reports whether a try at some later time may end differently.
func MayPass(err error) bool {
	if e, ok := errors.AsType[retryable](err); ok {
		return e.Retryable()
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return true // a machine that is offline finds no host either
	}
	_, network := errors.AsType[*net.OpError](err)
	return network || Transient(err)
}

// Deferral returns the error within err which says that a request was put off and not
// tried, or nil. Any transport can say so, with a method Deferred that returns true.
func Deferral(err error) error {
	if putOff, ok := errors.AsType[interface {
		error
		Deferred() bool
	}](err); ok && putOff.Deferred() {
		return putOff
	}
	return nil
}
