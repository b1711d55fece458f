package optout

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/collycrawl/collycrawl/internal/base/inflate"
	"github.com/collycrawl/collycrawl/internal/base/textenc"
)

const (
	sniffSize = 512 // all that http.DetectContentType looks at
	// zstd yields nothing before its first block, of up to 128 KiB, is whole.
	encodedSniffSize = 132 << 10
)

// bodyFormat is what a header says about its body.
type bodyFormat struct {
	contentType, contentEncoding string
	mediaType                    string // in lower case
	mayBeHTML                    bool
}

func formatOf(header http.Header) bodyFormat {
	f := bodyFormat{contentType: header.Get("Content-Type"), contentEncoding: strings.Join(header["Content-Encoding"], ",")}
	mediaType, _, _ := strings.Cut(f.contentType, ";")
	f.mediaType = strings.ToLower(mediaType)
	// XHTML is also served as text/xml.
	f.mayBeHTML = f.contentType == "" || strings.Contains(f.mediaType, "html") || strings.Contains(f.mediaType, "text/xml")
	return f
}

// sniffSize returns how much of the body isHTML needs.
func (f bodyFormat) sniffSize() int64 {
	switch {
	case f.contentType != "":
		return 0
	case f.contentEncoding != "":
		return encodedSniffSize
	}
	return sniffSize
}

func (f bodyFormat) isHTML(start []byte) bool {
	if f.contentType != "" {
		return f.mayBeHTML
	}
	start = f.inflate(start, sniffSize)
	return strings.HasPrefix(strings.TrimSpace(textenc.Decode(start[:min(len(start), sniffSize)])), "<")
}

// inflate returns body without its Content-Encoding, inflating to at most limit
// bytes. A body that is cut off or damaged counts as far as it goes.
func (f bodyFormat) inflate(body []byte, limit int64) []byte {
	if f.contentEncoding == "" {
		return body
	}
	plain, err := inflate.Body(bytes.NewReader(body), f.contentEncoding)
	if err != nil {
		return body
	}
	defer plain.Close()
	content, _ := io.ReadAll(io.LimitReader(plain, limit))
	return content
}

// readMeta returns what the meta tags of an HTML body say.
func (f bodyFormat) readMeta(body []byte, agents []string, inflateLimit int64) pageMeta {
	body = withASCIIMarkup(f.inflate(body, inflateLimit), f.contentType)
	last := lastCandidate(body, agents)
	if last < 0 {
		return pageMeta{}
	}
	return tokenizeMeta(body, last, strings.Contains(f.mediaType, "xml"), agents)
}
