package botauth

import (
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/collycrawl/collycrawl/internal/text/textenc"
)

// No error here quotes its input or wraps one that might, since the input is a secret.
var (
	errNoKey     = errors.New("botauth: found no whole key in PKCS#8 PEM or JWK form")
	errDamaged   = errors.New("botauth: the key is damaged")
	errOtherKind = errors.New("botauth: the key is not an Ed25519 key in PKCS#8 PEM or JWK form")
	errPublic    = errors.New("botauth: this is a public key; signing needs the private one")
	errEncrypted = errors.New("botauth: the key has a passphrase; openssl pkey writes a copy without one")
	errSeveral   = errors.New("botauth: found several keys; keep each in a file of its own")
)

// jwk is the public part of a JSON Web Key.
type jwk struct {
	Type  string `json:"kty"`
	Curve string `json:"crv"`
	X     string `json:"x"`
	ID    string `json:"kid"`
}

// publicJWK names the key by its thumbprint (RFC 7638).
func publicJWK(key ed25519.PrivateKey) jwk {
	x := base64.RawURLEncoding.EncodeToString(key.Public().(ed25519.PublicKey))
	thumbprint := sha256.Sum256(fmt.Appendf(nil, `{"crv":"Ed25519","kty":"OKP","x":%q}`, x))
	return jwk{Type: "OKP", Curve: "Ed25519", X: x, ID: base64.RawURLEncoding.EncodeToString(thumbprint[:])}
}

// ParseKey reads one Ed25519 private key: PKCS#8 PEM, as openssl genpkey writes it, or a JWK.
// Its errors show no part of the key.
func ParseKey(data []byte) (ed25519.PrivateKey, error) {
	text := strings.TrimSpace(textenc.Decode(data))
	if strings.HasPrefix(text, "{") {
		return parseJWK([]byte(text))
	}
	block, _ := pem.Decode([]byte(text))
	switch {
	case block == nil:
		return nil, errNoKey
	case strings.Count(text, "PRIVATE KEY-----") > 2: // a key has this in its first and last lines
		return nil, errSeveral
	case block.Type == "PUBLIC KEY":
		return nil, errPublic
	case block.Type == "ENCRYPTED PRIVATE KEY":
		return nil, errEncrypted
	case block.Type != "PRIVATE KEY":
		return nil, errOtherKind
	}
	parsed, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("%w, or is not Ed25519", errDamaged)
	}
	key, isEd25519 := parsed.(ed25519.PrivateKey)
	if !isEd25519 {
		return nil, errOtherKind
	}
	return key, nil
}

func parseJWK(data []byte) (ed25519.PrivateKey, error) {
	var given struct {
		jwk
		D    string            `json:"d"`
		Keys []json.RawMessage `json:"keys"`
	}
	switch err := json.Unmarshal(data, &given); {
	case err != nil:
		return nil, fmt.Errorf("%w: it is not valid JSON", errDamaged)
	case len(given.Keys) == 1:
		return parseJWK(given.Keys[0])
	case len(given.Keys) > 1:
		return nil, errSeveral
	case given.Type != "OKP" || given.Curve != "Ed25519":
		return nil, errOtherKind
	case given.D == "":
		return nil, errPublic
	}
	seed, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(given.D, "="))
	if err != nil || len(seed) != ed25519.SeedSize {
		return nil, fmt.Errorf("%w: d is not 32 bytes in base64url", errDamaged)
	}
	key := ed25519.NewKeyFromSeed(seed)
	if publicJWK(key).X != strings.TrimRight(given.X, "=") {
		return nil, fmt.Errorf("%w: x is not the public key of d", errDamaged)
	}
	return key, nil
}
