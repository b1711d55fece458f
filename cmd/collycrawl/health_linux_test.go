package main

import (
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestALowFileLimitLosesNoHost(t *testing.T) {
	const hosts = 400
	server := &http.Server{Handler: testsite.Routes{"*": testsite.Slow(100*time.Millisecond, testsite.Page())}, ReadHeaderTimeout: time.Minute}
	defer server.Close()
	var list strings.Builder
	for i := range hosts {
		listener, err := net.Listen("tcp", fmt.Sprintf("127.0.%d.%d:0", 1+i/200, 1+i%200))
		must(t, err)
		go func() { _ = server.Serve(listener) }()
		fmt.Fprintf(&list, "http://%s/\n", listener.Addr())
	}
	p := newProcess(t, "--urls", fileWith(t, list.String()))
	shell, err := exec.LookPath("sh")
	must(t, err)
	p.Path, p.Args = shell, append([]string{"sh", "-c", `ulimit -n 256 && exec "$@"`, "sh"}, p.Args...)
	p.start().wait().exits(0, fmt.Sprint(hosts, " read, 0 failed"))
}
