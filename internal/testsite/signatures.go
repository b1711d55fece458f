package testsite

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/dunglas/httpsfv"
)

// VerifySignature checks, as a site would, that key has made a signature (RFC 9421) that holds now
// and is bound to the host of req. The header is that of req, or of the answer to it.
func VerifySignature(key ed25519.PublicKey, req *http.Request, header http.Header) error {
	inputs, inputErr := httpsfv.UnmarshalDictionary(header.Values("Signature-Input"))
	signatures, err := httpsfv.UnmarshalDictionary(header.Values("Signature"))
	if err := errors.Join(inputErr, err); err != nil {
		return err
	}
	path, _, _ := strings.Cut(req.RequestURI, "?")
	values := map[string]string{
		`"@authority"`: req.Host, `"@authority";req`: req.Host, `"@method"`: req.Method, `"@path"`: path,
		`"content-digest"`:             header.Get("Content-Digest"),
		`"signature-agent"`:            header.Get("Signature-Agent"),
		`"signature-agent";key="sig1"`: strings.TrimPrefix(header.Get("Signature-Agent"), "sig1="),
	}
	for _, label := range inputs.Names() {
		member, _ := inputs.Get(label)
		input, base := member.(httpsfv.InnerList), ""
		for _, item := range input.Items {
			name, _ := httpsfv.Marshal(item)
			base += name + ": " + values[name] + "\n"
		}
		params, _ := httpsfv.Marshal(httpsfv.List{input})
		signature, found := signatures.Get(label)
		if !found || !strings.Contains(params, `"@authority"`) ||
			!ed25519.Verify(key, []byte(base+`"@signature-params": `+params), signature.(httpsfv.Item).Value.([]byte)) {
			continue
		}
		created, _ := input.Params.Get("created")
		expires, _ := input.Params.Get("expires")
		if now := time.Now().Unix(); now < created.(int64) || now > expires.(int64) {
			return fmt.Errorf("the signature holds from %d to %d, and it is %d", created, expires, now)
		}
		return nil
	}
	return errors.New("no signature is by this key and for this request")
}
