package testsite

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
)

// Net is an in-memory network with one server that answers for every host. It
// works inside a synctest bubble, and no socket or name lookup is involved.
type Net struct {
	Log
	// Dials counts the connections that were opened.
	Dials atomic.Int64

	accepted chan net.Conn
	closed   chan struct{}
	once     sync.Once
}

// Cleaner is the part of testing.TB that stops a server.
type Cleaner interface{ Cleanup(func()) }

// Start serves handler on a new Net until the test ends.
func Start(t Cleaner, handler http.Handler) *Net {
	n := &Net{accepted: make(chan net.Conn), closed: make(chan struct{})}
	server := &http.Server{Handler: n.Record(handler), ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener{n}) }()
	t.Cleanup(func() {
		_ = listener{n}.Close()
		_ = server.Close()
	})
	return n
}

// Dial connects to the server, whatever the address.
func (n *Net) Dial(ctx context.Context, _, _ string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case n.accepted <- server:
		n.Dials.Add(1)
		return client, nil
	case <-n.closed:
		return nil, &net.OpError{Op: "dial", Net: "memory", Err: syscall.ECONNREFUSED}
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Transport returns a new transport that reaches only this network.
func (n *Net) Transport() *http.Transport { return &http.Transport{DialContext: n.Dial} }

type listener struct{ *Net }

func (l listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l listener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (listener) Addr() net.Addr { return &net.UnixAddr{Name: "memory", Net: "memory"} }
