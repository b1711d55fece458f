package copydir

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/collycrawl/collycrawl/extensions/revalidate"
)

// keyLength is that of each half of a file's name, in hex digits.
const keyLength = 32

// hash is salted, so that no table gives back the credentials that go into it.
func (d *Dir) hash(text string) string {
	sum := sha256.Sum256([]byte(d.salt + text))
	return hex.EncodeToString(sum[:])[:keyLength]
}

func (d *Dir) urlKey(req *http.Request) string {
	u := *req.URL
	u.User, u.Fragment = nil, ""
	return d.hash(u.String())
}

// userKey takes any header for a credential, unless it is known to be none.
func (d *Dir) userKey(req *http.Request) string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(req.Header)), func(name string) bool {
		switch name {
		case "User-Agent", "Referer", "Cache-Control", "Pragma", "Traceparent", "Tracestate", "X-Request-Id":
			return true
		}
		return false
	})
	return d.hash(fmt.Sprintf("%q %q %s", req.URL.User, req.Host, valuesOf(req.Header, names)))
}

// varyKey stands for the request's headers that the answer says it depends on.
func (d *Dir) varyKey(req *http.Request, answer http.Header) string {
	return d.hash(valuesOf(req.Header, varyNames(answer)))
}

func varyNames(answer http.Header) []string {
	return strings.FieldsFunc(strings.Join(answer["Vary"], ","), func(r rune) bool { return r == ',' || r <= ' ' })
}

func valuesOf(header http.Header, names []string) (text string) {
	for _, name := range names {
		text += fmt.Sprintf("%q %q %q\n", name, header[name], header.Values(name)) // a program may spell a name its own way
	}
	return text
}

// MayKeep reports whether an answer to req may be stored. sent is req as the network got it, or nil.
func MayKeep(req, sent *http.Request, answer http.Header) bool {
	for _, name := range [...]string{"Authorization", "Cookie"} {
		if sent != nil && sent.Header.Get(name) != req.Header.Get(name) {
			return false // the program's own transport added it, so the key cannot tell its users apart
		}
	}
	return !revalidate.NoStore(answer) && !slices.Contains(varyNames(answer), "*")
}
