package main

import (
	"encoding/pem"
	"io/fs"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestCookiesObeyTheirDomainAndPathAndAreWrittenNowhere(t *testing.T) {
	t.Parallel()
	s, dir := serve(t, testsite.Routes{"/": testsite.Page("/in/a")}), t.TempDir()
	file := fileWith(t, "# Netscape HTTP Cookie File\n"+
		"#HttpOnly_127.0.0.1\tFALSE\t/in\tFALSE\t0\tid\ts3cr3t\n"+
		".other.test\tTRUE\t/\tFALSE\t0\tother\ts3cr3t\n"+
		"127.0.0.1\tFALSE\t/\tFALSE\t1\told\ts3cr3t\n"+
		"127.0.0.1\tFALSE\t/\tFALSE\t0\tbad\ts3cr3t;\n")
	o := run(t, "-v", "--rate", "50", "--cookies", file, "--state", dir, "--out", dir, s.URL).exits(0, "expired=1", "line 5")
	run(t, "check", "--cookies", file, s.URL+"/in/a").exits(0, "expired=1")
	sent := s.Arrivals().Where(func(a testsite.Arrival) bool { return a.Header.Get("Cookie") != "" })
	equal(t, "requests with cookies", strings.Join(sent.Paths(), " "), "/in/a /in/a")
	equal(t, "the cookies", sent[0].Header.Get("Cookie"), "id=s3cr3t")

	written := o.stdout.String() + o.stderr.String()
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		data, _ := fs.ReadFile(os.DirFS(dir), name) // nothing for a folder
		written += string(data)
		return err
	}))
	for _, bad := range []string{"id=s3cr3t", fileWith(t, "id=s3cr3t"), fileWith(t, `[{"value":"s3cr3t"}]`)} {
		written += run(t, "--cookies", bad, s.URL).exits(2, "--cookies", "Netscape").stderr.String()
	}
	equal(t, "a cookie is written", strings.Contains(written, "s3cr3t"), false)
}

func TestACertificateErrorNamesTheFlagThatMendsIt(t *testing.T) {
	t.Parallel()
	s := serveBy(t, testsite.Routes{}, (*httptest.Server).StartTLS)
	holds(t, run(t, s.URL).exits(1, "--ca-cert").records()[0].Error, "--ca-cert")
	holds(t, run(t, "check", s.URL).exits(1).stdout.String(), "--ca-cert")

	der := s.Certificate().Raw
	run(t, "--ca-cert", fileWith(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))), s.URL).exits(0, "1 read")
	run(t, "check", "--ca-cert", fileWith(t, string(der)), s.URL).exits(0)
	run(t, "--ca-cert", fileWith(t, "a key"), s.URL).exits(2, "--ca-cert", "no certificate")
}
