//go:build linux

// Package realsite starts real servers from Debian's packages on loopback, and crawls them.
package realsite

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

// Manual is Python's manual, and Texts its sources.
const (
	Manual = "/usr/share/doc/python3.11/html"
	Texts  = Manual + "/_sources"
)

// ErrMissing is a package that is not installed.
var ErrMissing = errors.New("a Debian package is missing")

// Server is a running server. Its Dir is removed by Close.
type Server struct {
	Address, Dir string
	process      *exec.Cmd
}

// New prepares a server, if the files are there that it needs.
func New(needs ...string) (*Server, error) {
	for _, name := range needs {
		if _, err := os.Stat(name); err != nil {
			return nil, fmt.Errorf("%w: the one with %s", ErrMissing, name)
		}
	}
	address, err := testsite.FreeAddress()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "collycrawl-site-")
	if err != nil {
		return nil, err
	}
	return &Server{Address: address, Dir: dir}, os.Chmod(dir, 0o755) // a server that starts as root changes its user
}

// The programs.
const (
	NginxProgram  = "/usr/sbin/nginx"
	ApacheProgram = "/usr/sbin/apache2"
)

// Nginx serves the files in root.
func (s *Server) Nginx(root string) error {
	config := fmt.Sprintf(`daemon off; master_process off; pid pid; events {}
http {
	types { text/html html; text/plain txt; }
	default_type application/octet-stream;
	client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
	access_log off;
	server { listen %s; root %s; }
}`, s.Address, root)
	return s.start(config, exec.Command(NginxProgram, "-p", s.Dir, "-c", "config", "-e", "errors"))
}

// Apache serves the files in root with gzip, and lists the folders that have no index.html.
func (s *Server) Apache(root string) error {
	var config string
	for _, module := range []string{"mpm_event", "authz_core", "autoindex", "dir", "mime", "filter", "deflate"} {
		config += fmt.Sprintf("LoadModule %s_module /usr/lib/apache2/modules/mod_%[1]s.so\n", module)
	}
	config += fmt.Sprintf(`ServerName 127.0.0.1
Listen %s
PidFile pid
ErrorLog errors
User www-data
Group www-data
TypesConfig /dev/null
AddType text/plain .txt
AddType text/html .html
AddOutputFilterByType DEFLATE text/html text/plain
DocumentRoot %s
IndexOptions FancyIndexing HTMLTable
<Directory />
Options Indexes FollowSymLinks
</Directory>
`, s.Address, root)
	return s.start(config, exec.Command(ApacheProgram, "-d", s.Dir, "-f", "config", "-DFOREGROUND"))
}

func (s *Server) start(config string, process *exec.Cmd) error {
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Apache signals its whole group when it stops
	if err := os.WriteFile(filepath.Join(s.Dir, "config"), []byte(config), 0o600); err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	s.process = process
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", s.Address); err == nil {
			return conn.Close()
		}
	}
	log, _ := os.ReadFile(filepath.Join(s.Dir, "errors"))
	return fmt.Errorf("%s did not start: %s", process.Path, log)
}

// Close stops the server and removes its folder.
func (s *Server) Close() error {
	var err error
	if s.process != nil {
		err = s.process.Process.Signal(syscall.SIGTERM)
		_ = s.process.Wait() // it ends by the signal
	}
	return cmp.Or(err, os.RemoveAll(s.Dir))
}
