package botauth

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"strings"
	"time"
)

// A component is one line of what is signed. Its name is in quotes, and may have parameters.
type component struct{ name, value string }

// A message is all that one signature states.
type message struct {
	covered          []component
	created, expires time.Time
	nonce, tag       string
}

// signingKey keeps the private key in a function, where printing a Signer cannot show it.
type signingKey struct {
	public    jwk
	signBytes func([]byte) []byte
}

func newSigningKey(key ed25519.PrivateKey) signingKey {
	return signingKey{publicJWK(key), func(base []byte) []byte { return ed25519.Sign(key, base) }}
}

// sign returns the values of Signature-Input and Signature, without their label.
func (k signingKey) sign(m message) (input, signature string) {
	var names []string
	var base []byte
	for _, c := range m.covered {
		names = append(names, c.name)
		base = fmt.Appendf(base, "%s: %s\n", c.name, c.value)
	}
	input = fmt.Sprintf(`(%s);created=%d;keyid=%q;alg="ed25519";expires=%d`,
		strings.Join(names, " "), m.created.Unix(), k.public.ID, m.expires.Unix())
	if m.nonce != "" {
		input += fmt.Sprintf(";nonce=%q", m.nonce)
	}
	input += fmt.Sprintf(";tag=%q", m.tag)
	base = fmt.Appendf(base, `"@signature-params": %s`, input)
	return input, byteSequence(k.signBytes(base))
}

// byteSequence writes bytes as a structured header holds them.
func byteSequence(data []byte) string { return ":" + base64.StdEncoding.EncodeToString(data) + ":" }
