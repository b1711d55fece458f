package botauth

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// DirectoryPath is where sites look for a crawler's public keys.
const DirectoryPath = "/.well-known/http-message-signatures-directory"

const (
	directoryType = "application/http-message-signatures-directory+json"
	directoryTag  = "http-message-signatures-directory"
	// A copy of the directory leaves a cache long before its signatures expire.
	directoryMaxAge   = time.Hour
	directoryLifetime = 24 * time.Hour
)

// KeySet returns the public halves of the keys as JSON. It is the body of a directory.
func KeySet(keys ...ed25519.PrivateKey) []byte { return keySet(withKeys(nil, keys)) }

// withKeys appends the keys that are not in the list yet.
func withKeys(list []signingKey, keys []ed25519.PrivateKey) []signingKey {
	for _, private := range keys {
		key := newSigningKey(private)
		if !slices.ContainsFunc(list, func(k signingKey) bool { return k.public == key.public }) {
			list = append(list, key)
		}
	}
	return list
}

func keySet(keys []signingKey) []byte {
	public := []jwk{}
	for _, key := range keys {
		public = append(public, key.public)
	}
	body, _ := json.Marshal(map[string][]jwk{"keys": public}) // strings always encode
	return append(body, '\n')
}

// Directory returns a handler, to be served at [DirectoryPath], that gives the public keys of
// the Signer and of more. Each key signs the answer. To rotate keys, list the new one for a
// while before you sign with it, and the old one for a while after.
//
// The answer is signed for the agent's host, whichever Host the request names. So it works
// behind a proxy, and nobody can get a copy that vouches for a host of their own.
func (s *Signer) Directory(more ...ed25519.PrivateKey) http.Handler {
	keys := withKeys([]signingKey{s.key}, more)
	body := keySet(keys)
	sum := sha256.Sum256(body)
	digest := "sha-256=" + byteSequence(sum[:])
	covered := []component{{`"@authority";req`, s.authority}}
	if s.ietf {
		covered = append(covered, component{`"content-digest"`, digest})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			header.Set("Allow", "GET, HEAD")
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		var inputs, signatures []string
		now := time.Now()
		for i, key := range keys {
			input, signature := key.sign(message{covered: covered, created: now, expires: now.Add(directoryLifetime), tag: directoryTag})
			label := fmt.Sprintf("sig%d=", i+1)
			inputs, signatures = append(inputs, label+input), append(signatures, label+signature)
		}
		header.Set("Content-Type", directoryType)
		header.Set("Content-Digest", digest)
		header.Set("Cache-Control", fmt.Sprintf("max-age=%.0f", directoryMaxAge.Seconds()))
		header.Set("Signature-Input", strings.Join(inputs, ", "))
		header.Set("Signature", strings.Join(signatures, ", "))
		_, _ = w.Write(body)
	})
}
