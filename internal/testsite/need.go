package testsite

import (
	"net"
	"os"
)

// Skipper is the part of testing.TB that ends a test early.
type Skipper interface {
	Helper()
	Skip(...any)
	Fatal(...any)
}

// Missing skips a test that lacks something, or fails it where every test must run.
func Missing(t Skipper, what string) {
	t.Helper()
	if os.Getenv("COLLYCRAWL_TEST_ALL") == "1" {
		t.Fatal("COLLYCRAWL_TEST_ALL is set, but this is missing: " + what)
	}
	t.Skip("needs " + what)
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
