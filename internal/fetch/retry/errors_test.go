package retry_test

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"syscall"
	"testing"

	"github.com/collycrawl/collycrawl/internal/fetch/guard"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestFailuresThatPassAreToldFromThoseThatStay(t *testing.T) {
	for _, c := range []struct {
		err                error
		transient, mayPass bool
	}{
		{io.ErrUnexpectedEOF, true, true},
		{context.DeadlineExceeded, true, true},
		{&net.OpError{Op: "read", Err: syscall.ECONNRESET}, true, true},
		{&net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}, false, true},
		{&net.DNSError{IsNotFound: true}, false, true},
		{&net.OpError{Op: "dial", Err: &guard.Error{}}, false, false},
		{x509.UnknownAuthorityError{}, false, false},
		{errors.New("unsupported protocol scheme"), false, false},
	} {
		err := &url.Error{Op: "Get", URL: "http://site.test/", Err: c.err}
		if retry.Transient(err) != c.transient || retry.MayPass(err) != c.mayPass {
			t.Errorf("%v: Transient %v, MayPass %v", c.err, retry.Transient(err), retry.MayPass(err))
		}
	}
	if retry.Transient(nil) || retry.MayPass(nil) {
		t.Error("nil is no failure")
	}
}

// An HTTP/2 reset is known only by its text, which a new Go may change.
func TestARealResetIsTransientInBothProtocols(t *testing.T) {
	for _, h2 := range []bool{false, true} {
		server := httptest.NewUnstartedServer(http.HandlerFunc(testsite.Reset))
		server.EnableHTTP2 = h2
		server.StartTLS()
		if _, err := server.Client().Get(server.URL); !retry.Transient(err) {
			t.Errorf("HTTP/2 %v: %v is not transient", h2, err)
		}
		server.Close()
	}
}
