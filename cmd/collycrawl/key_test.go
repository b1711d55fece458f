package main

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/extensions/botauth"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// newKey makes a key as a user would, and returns its file and its public half.
func newKey(t *testing.T) (string, ed25519.PublicKey) {
	path := filepath.Join(t.TempDir(), "bot.pem")
	run(t, "key", "new", path).exits(0)
	var set struct{ Keys []struct{ X, D string } }
	must(t, json.Unmarshal([]byte(run(t, "key", "directory", path).exits(0).stdout.String()), &set))
	equal(t, "the private part of the directory", set.Keys[0].D, "")
	public, err := base64.RawURLEncoding.DecodeString(set.Keys[0].X)
	must(t, err)
	return path, public
}

func TestANewKeyIsPrivateAndOverwritesNothing(t *testing.T) {
	t.Parallel()
	path, _ := newKey(t)
	info, err := os.Stat(path)
	must(t, err)
	if runtime.GOOS != "windows" {
		equal(t, "the mode", info.Mode().Perm(), 0o600)
	}
	before := run(t, "key", "directory", path).stdout.String()
	run(t, "key", "new", path).exits(1, "exists")
	equal(t, "the key", run(t, "key", "directory", path).stdout.String(), before)
	run(t, "key", "make", path).exits(2, "key new FILE")
}

func TestEveryRequestOfACrawlOrACheckIsSigned(t *testing.T) {
	t.Parallel()
	path, public := newKey(t)
	routes := testsite.Routes{"/": testsite.Page("/old"), "/old": testsite.Redirect("/new"), "/new": testsite.Page()}
	s := serveBy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := testsite.VerifySignature(public, r, r.Header); err != nil {
			t.Errorf("%s: %v", r.URL, err)
		}
		holds(t, r.Header.Get("Signature-Agent"), `sig1="https://bot.example/`)
		routes.ServeHTTP(w, r)
	}), (*httptest.Server).StartTLS)
	args := []string{"--sign-key", path, "--sign-agent", "https://bot.example", "--sign-form", "ietf", "--ca-cert", fileWith(t, string(s.Certificate().Raw)), s.URL}
	run(t, args...).exits(0, "2 read")
	run(t, append([]string{"check"}, args...)...).exits(0)
	equal(t, "requests for robots.txt", len(s.Arrivals().Path("/robots.txt")), 2)
}

func TestWrongSigningFlagsSendNoRequestAndShowNoKey(t *testing.T) {
	t.Parallel()
	path, _ := newKey(t)
	key, err := os.ReadFile(path)
	must(t, err)
	s := serve(t, testsite.Routes{})
	const agent = "--sign-agent=https://bot.example"
	for want, args := range map[string][]string{
		"needs both":      {"--sign-key", path},
		"signing needs":   {agent},
		"https URL":       {"--sign-key", path, "--sign-agent", "http://bot.example"},
		"cloudflare or":   {"--sign-key", path, agent, "--sign-form", "w3c"},
		"no whole key":    {"--sign-key", fileWith(t, string(key[:len(key)-20])), agent},
		"cannot read key": {"--sign-key", string(key), agent},
	} {
		if stderr := run(t, append(args, s.URL)...).exits(2, want).stderr.String(); strings.Contains(stderr, strings.Split(string(key), "\n")[1]) {
			t.Errorf("the key is shown: %s", stderr)
		}
	}
	equal(t, "requests", len(s.Arrivals()), 0)
}

func TestListenServesTheDirectorySignedByEachKey(t *testing.T) {
	t.Parallel()
	first, firstPublic := newKey(t)
	second, secondPublic := newKey(t)
	s := serve(t, http.HandlerFunc(stall))
	p := newProcess(t, "--progress", "--listen", "0", "--sign-key", first, "--sign-key", second, "--sign-agent", "https://bot.example", s.URL).start()
	eventually(t, "the first request", func() bool { return len(s.Arrivals()) > 0 && strings.Contains(p.stderr.String(), `"listen"`) })
	address := p.events()[slices.IndexFunc(p.events(), func(e event) bool { return e.Event == "listen" })].Address

	resp, err := http.Get("http://" + address + botauth.DirectoryPath)
	must(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	must(t, err)
	equal(t, "the body", string(body), run(t, "key", "directory", first, second).stdout.String())
	for _, public := range []ed25519.PublicKey{firstPublic, secondPublic} {
		must(t, testsite.VerifySignature(public, &http.Request{Host: "bot.example"}, resp.Header))
	}
}
