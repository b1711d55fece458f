package main

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
)

// maxCertificateFile is many times the size of a system's whole bundle.
const maxCertificateFile = 16 << 20

// readCookies reads the file of --cookies, if there is one, and warns of each cookie that will not be sent.
func readCookies(path string, log *zerolog.Logger) (*crawler.CookieJar, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		// The error would repeat the path, which may be a cookie: curl's flag takes those too.
		return nil, fmt.Errorf("--cookies takes the name of a Netscape cookie file: %w", errors.Unwrap(err))
	}
	defer file.Close()
	jar, summary, err := crawler.ReadCookies(file)
	if err != nil {
		return nil, fmt.Errorf("--cookies %s: %w", path, err)
	}
	for _, skipped := range summary.Skipped {
		log.Warn().Str("event", "cookies").Msgf("--cookies %v; it is left out", skipped)
	}
	if summary.Expired > 0 {
		log.Warn().Str("event", "cookies").Int("expired", summary.Expired).Int("loaded", summary.Loaded).
			Msg("--cookies holds expired cookies, which are not sent; export it again if the site refuses you")
	}
	return jar, nil
}

// readCertificates returns the system's authorities and those in the file of --ca-cert, or nil without one.
func readCertificates(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	data, err := readFileHead(path, maxCertificateFile)
	if err != nil {
		return nil, fmt.Errorf("--ca-cert: %w", err)
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool() // a system with no authorities can still trust the user's
	}
	if der, err := x509.ParseCertificate(data); err == nil {
		pool.AddCert(der)
	} else if !pool.AppendCertsFromPEM(data) {
		return nil, fmt.Errorf("--ca-cert %s holds no certificate in PEM or DER form", path)
	}
	return pool, nil
}

// readFileHead reads at most limit bytes.
func readFileHead(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}
