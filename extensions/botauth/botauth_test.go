package botauth_test

import (
	"bytes"
	"crypto/ecdh"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/collycrawl/collycrawl/extensions/botauth"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

var (
	key    = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{251}, ed25519.SeedSize))
	oldKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{7}, ed25519.SeedSize))
	encode = base64.RawURLEncoding.EncodeToString
)

func public(key ed25519.PrivateKey) ed25519.PublicKey { return key.Public().(ed25519.PublicKey) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// site serves every host over the in-memory network, and keeps the requests. It leaves TLS out.
type site struct {
	transport *http.Transport
	mu        sync.Mutex
	requests  []*http.Request
}

func serve(t *testing.T, handler http.Handler) *site {
	s := &site{}
	s.transport = testsite.Start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, r)
		s.mu.Unlock()
		handler.ServeHTTP(w, r)
	})).Transport()
	s.transport.DialTLSContext = s.transport.DialContext
	return s
}

func TestAPlainClientSignsEachHTTPSHopForItsOwnHost(t *testing.T) {
	for agent, opts := range map[string][]botauth.Option{
		`"https://bot.example"`: nil,
		`sig1="https://bot.example/.well-known/http-message-signatures-directory"`: {botauth.WithIETFForm()},
	} {
		s := serve(t, testsite.Routes{
			"/a":    testsite.Redirect("https://b.test:8443/é/?q=1"),
			"/é/":   testsite.Redirect("http://c.test/last"),
			"/last": testsite.Text("done"),
		})
		client := http.Client{Transport: must(botauth.New(key, "https://Bot.example:443/", opts...)).Transport(s.transport)}
		req := must(http.NewRequest(http.MethodPost, "https://bücher.test/a", nil))
		must(client.Do(req)).Body.Close()

		if len(s.requests) != 3 || len(req.Header) > 0 {
			t.Fatalf("%d requests came, and the caller's has the headers %v", len(s.requests), req.Header)
		}
		for _, r := range s.requests[:2] {
			if err := testsite.VerifySignature(public(key), r, r.Header); err != nil || r.Header.Get("Signature-Agent") != agent {
				t.Errorf("%s%s: %v, with %v", r.Host, r.URL, err, r.Header)
			}
		}
		if got := fmt.Sprint(s.requests[2].Header); strings.Contains(got, "Signature") {
			t.Errorf("plain http got %s", got)
		}
	}
}

func TestASignatureHoldsOnlyForItsRequest(t *testing.T) {
	signer := must(botauth.New(key, "https://bot.example"))
	req := must(http.NewRequest(http.MethodGet, "https://A.test:443", nil))
	for range 2 { // the second replaces the first
		if err := signer.Sign(req); err != nil || len(req.Header["Signature"]) != 1 {
			t.Fatal(err, req.Header)
		}
	}
	for _, c := range []struct {
		method, host, path string
		holds              bool
	}{{"GET", "a.test", "/", true}, {"PUT", "a.test", "/", false}, {"GET", "b.test", "/", false}, {"GET", "a.test", "/b", false}} {
		err := testsite.VerifySignature(public(key), &http.Request{Method: c.method, Host: c.host, RequestURI: c.path}, req.Header)
		if (err == nil) != c.holds {
			t.Errorf("%+v: %v", c, err)
		}
	}
	req.URL.Scheme = "http"
	if err := signer.Sign(req); err != nil || len(req.Header) > 0 {
		t.Errorf("a hop to plain http keeps %v: %v", req.Header, err)
	}
}

func TestNewRefusesWhatCannotBeSigned(t *testing.T) {
	for _, agent := range []string{"", "bot.example", "http://bot.example", "https://", "https://ann:secret@bot.example", "https://bot.example/?a", "https://bot.example/\r\nA: b"} {
		if _, err := botauth.New(key, agent); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", agent, err)
		}
	}
	if _, err := botauth.New(key.Seed(), "https://bot.example"); err == nil {
		t.Error("half a key is taken")
	}
}

func TestPrintingASignerShowsNoKey(t *testing.T) {
	if printed := fmt.Sprintf("%+v", *must(botauth.New(key, "https://bot.example"))); strings.Contains(printed, "251 251") {
		t.Error(printed)
	}
}

func TestEachKeySignsTheDirectoryForTheAgentsHostAlone(t *testing.T) {
	for _, opts := range [][]botauth.Option{nil, {botauth.WithIETFForm()}} {
		handler := must(botauth.New(key, "https://bot.example", opts...)).Directory(oldKey, key)
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "https://other.test"+botauth.DirectoryPath, nil))
		header, body := answer.Header(), answer.Body.String()

		for _, k := range []ed25519.PrivateKey{key, oldKey} {
			if err := testsite.VerifySignature(public(k), &http.Request{Host: "bot.example"}, header); err != nil {
				t.Error(err)
			}
			if testsite.VerifySignature(public(k), &http.Request{Host: "other.test"}, header) == nil {
				t.Error("the directory vouches for another host")
			}
			if strings.Count(body, encode(public(k))) != 1 || strings.Contains(body, encode(k.Seed())) {
				t.Errorf("the body is %s", body)
			}
		}
		sum := sha256.Sum256([]byte(body))
		if body != string(botauth.KeySet(key, oldKey)) || header.Get("Content-Type") != "application/http-message-signatures-directory+json" ||
			header.Get("Content-Digest") != "sha-256=:"+base64.StdEncoding.EncodeToString(sum[:])+":" ||
			strings.Contains(header.Get("Signature-Input"), "content-digest") != (opts != nil) {
			t.Errorf("got %v\n%s", header, body)
		}
	}
}

func TestKeysAreReadOrRefusedWithoutBeingShown(t *testing.T) {
	asPEM := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	der := must(x509.MarshalPKCS8PrivateKey(key))
	pkcs8 := asPEM("PRIVATE KEY", der)
	jwk := fmt.Sprintf(`{"kty":"OKP","crv":"Ed25519","d":%q,"x":%q}`, encode(key.Seed()), encode(public(key)))
	for _, text := range []string{
		pkcs8, jwk, `{"keys":[` + jwk + `]}`, "\ufeff" + jwk, "My key\r\n" + strings.ReplaceAll(pkcs8, "\n", "\r\n"),
		must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(pkcs8)),
	} {
		if got, err := botauth.ParseKey([]byte(text)); err != nil || !key.Equal(got) {
			t.Errorf("%q: %v", text, err)
		}
	}
	for text, want := range map[string]string{
		"":                                    "no whole key",
		pkcs8[:60]:                            "no whole key",
		pkcs8 + pkcs8:                         "several",
		`{"keys":[` + jwk + "," + jwk + `]}`:  "several",
		asPEM("PRIVATE KEY", der[:40]):        "damaged",
		jwk[:60]:                              "damaged",
		strings.Replace(jwk, `"-`, `"A`, 1):   "damaged",
		strings.Replace(jwk, `"-_v7`, `"`, 1): "damaged",
		asPEM("ENCRYPTED PRIVATE KEY", der):   "passphrase",
		asPEM("PUBLIC KEY", der):              "public key",
		string(botauth.KeySet(key)):           "public key",
		asPEM("OPENSSH PRIVATE KEY", der):     "not an Ed25519 key",
		strings.Replace(jwk, "OKP", "RSA", 1): "not an Ed25519 key",
		asPEM("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(must(ecdh.X25519().GenerateKey(rand.Reader))))): "not an Ed25519 key",
	} {
		if _, err := botauth.ParseKey([]byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "v7") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
