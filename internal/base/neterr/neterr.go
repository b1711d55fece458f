// Package neterr tells the failures that pass from those that stay.
package neterr

import (
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
)

// Transient reports whether err is a reset or a timeout, which is worth a retry at once.
func Transient(err error) bool {
	if err == nil {
		return false
	}
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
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
	return strings.Contains(text, "stream error:") || strings.Contains(text, "server sent GOAWAY") ||
		strings.Contains(text, "server closed idle connection") || strings.Contains(text, "client connection lost")
}

// TransientStatus reports whether a status is a gateway's way to say reset or timeout.
func TransientStatus(code int) bool {
	return code == http.StatusBadGateway || code == http.StatusGatewayTimeout
}

// MayPass reports whether a try at some later time may end differently.
func MayPass(err error) bool {
	var knows interface{ Retryable() bool }
	if errors.As(err, &knows) {
		return knows.Retryable()
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return true // a machine that is offline finds no host either
	}
	_, network := errors.AsType[*net.OpError](err)
	return network || Transient(err)
}
