package redislimit_test

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// relay is a faulty network between a client and the test's Redis.
type relay struct {
	addr string
	// silent swallows all traffic.
	silent atomic.Bool
	// loseAnswerTo ends the next connection that sends this text, when the answer comes.
	loseAnswerTo atomic.Pointer[string]

	mu    sync.Mutex
	cut   bool
	conns []net.Conn
}

func newRelay(t *testing.T, target string) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	r := &relay{addr: listener.Addr().String()}
	t.Cleanup(func() {
		_ = listener.Close()
		r.setCut(true)
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.serve(client, target)
		}
	}()
	return r
}

// setCut ends every connection, and new ones too for as long as cut is set.
func (r *relay) setCut(cut bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut = cut
	for _, conn := range r.conns {
		_ = conn.Close()
	}
	r.conns = nil
}

func (r *relay) serve(client net.Conn, target string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cut {
		_ = client.Close()
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		_ = client.Close()
		return
	}
	r.conns = append(r.conns, client)
	var doomed atomic.Bool
	go r.pass(server, client, func(data []byte) bool {
		if text := r.loseAnswerTo.Load(); text != nil && bytes.Contains(data, []byte(*text)) {
			r.loseAnswerTo.Store(nil)
			doomed.Store(true)
		}
		return true
	})
	go r.pass(client, server, func([]byte) bool { return !doomed.Load() })
}

func (r *relay) pass(to, from net.Conn, goOn func([]byte) bool) {
	defer to.Close()
	buf := make([]byte, 32<<10)
	for {
		n, err := from.Read(buf)
		if err != nil || !goOn(buf[:n]) {
			return
		}
		if !r.silent.Load() {
			_, _ = to.Write(buf[:n])
		}
	}
}
