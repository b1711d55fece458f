// Package botauth signs requests, so that a site can tell that they come from your crawler.
// It follows Web Bot Auth, a draft on top of HTTP Message Signatures (RFC 9421).
//
// A collector signs with extensions.OnSend(signer.Sign), and a plain client with
// [Signer.Transport]. Sites get the public key from [Signer.Directory].
package botauth

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/dunglas/httpsfv"
	"golang.org/x/net/http/httpguts"
)

const (
	requestTag      = "web-bot-auth"
	requestLabel    = "sig1"
	requestLifetime = time.Minute
	nonceSize       = 64
)

// A Signer signs requests in one crawler's name. It is safe for concurrent use.
type Signer struct {
	key  signingKey
	ietf bool
	// authority is the host that serves the directory.
	authority string
	// agentHeader is the value of Signature-Agent, and agent is the part of it that is signed.
	agentHeader string
	agent       component
}

// An Option changes a Signer.
type Option func(*Signer)

// WithIETFForm signs as draft-ietf-webbotauth-httpsig-protocol-01 says, where Signature-Agent
// is a dictionary. The default is the form that Cloudflare takes. Each side refuses the other's.
func WithIETFForm() Option { return func(s *Signer) { s.ietf = true } }

// New returns a Signer for the crawler whose directory of keys is served at agent,
// an https URL such as "https://bot.example".
func New(key ed25519.PrivateKey, agent string, opts ...Option) (*Signer, error) {
	if len(key) != ed25519.PrivateKeySize {
		return nil, errors.New("botauth: the key is not an Ed25519 private key")
	}
	u, err := url.Parse(agent)
	if err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(agent, "?#") {
		return nil, errors.New("botauth: the agent must be an https URL such as https://bot.example, with no password, query or fragment")
	}
	s := &Signer{key: newSigningKey(key)}
	for _, opt := range opts {
		opt(s)
	}
	if s.authority, err = authority(u.Host); err != nil {
		return nil, err
	}
	path := u.EscapedPath()
	if path == "/" {
		path = ""
	}
	if s.ietf {
		path = cmp.Or(path, DirectoryPath)
	}
	quoted, err := httpsfv.Marshal(httpsfv.NewItem("https://" + s.authority + path))
	if err != nil {
		return nil, fmt.Errorf("botauth: the agent does not fit in a header: %w", err)
	}
	s.agentHeader, s.agent = quoted, component{`"signature-agent"`, quoted}
	if s.ietf {
		s.agentHeader = requestLabel + "=" + quoted
		s.agent.name += `;key="` + requestLabel + `"`
	}
	return s, nil
}

// Sign sets the headers Signature-Agent, Signature-Input and Signature of an https request,
// in place of any that it has. The signature covers the host, method and path, and lasts a
// minute. A plain http request is not signed, since anyone on its way could reuse the signature.
//
// Do not sign a request and hand it to an http.Client, which would copy the headers to wherever
// a redirect leads. Use [Signer.Transport].
func (s *Signer) Sign(req *http.Request) error {
	if req.URL.Scheme != "https" {
		if strings.Contains(req.Header.Get("Signature-Input"), requestTag) { // left from an earlier hop
			for _, name := range []string{"Signature-Agent", "Signature-Input", "Signature"} {
				req.Header.Del(name)
			}
		}
		return nil
	}
	host, err := authority(cmp.Or(req.Host, req.URL.Host))
	if err != nil {
		return err
	}
	path, _, _ := strings.Cut(req.URL.RequestURI(), "?")
	nonce := make([]byte, nonceSize)
	rand.Read(nonce)
	now := time.Now()
	input, signature := s.key.sign(message{
		covered: []component{{`"@authority"`, host}, {`"@method"`, cmp.Or(req.Method, http.MethodGet)}, {`"@path"`, path}, s.agent},
		created: now, expires: now.Add(requestLifetime), nonce: base64.StdEncoding.EncodeToString(nonce), tag: requestTag,
	})
	if req.Header == nil {
		req.Header = http.Header{}
	}
	req.Header.Set("Signature-Agent", s.agentHeader)
	req.Header.Set("Signature-Input", requestLabel+"="+input)
	req.Header.Set("Signature", requestLabel+"="+signature)
	return nil
}

// authority spells a host and port as an https server reads them.
func authority(host string) (string, error) {
	ascii, err := httpguts.PunycodeHostPort(host) // as net/http sends it
	if err != nil {
		return "", fmt.Errorf("botauth: %w", err)
	}
	return strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(ascii, ":"), ":443")), nil
}

// Transport returns a RoundTripper that signs a copy of each request, and so each redirect
// anew, and gives it to next. Nil means http.DefaultTransport. Put whatever waits, such as a
// limiter, outside it, so that no signature expires before it is sent.
func (s *Signer) Transport(next http.RoundTripper) http.RoundTripper {
	if next == nil {
		next = http.DefaultTransport
	}
	return transport{s, next}
}

type transport struct {
	signer *Signer
	next   http.RoundTripper
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	if err := t.signer.Sign(req); err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}
	return t.next.RoundTrip(req)
}
