package optout

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/collycrawl/collycrawl/internal/text/inflate"
	"github.com/collycrawl/collycrawl/internal/text/textenc"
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

// withASCIIMarkup returns page in a charset in which markup is plain ASCII.
// That holds for all charsets of the web but UTF-16, where markup has zero
// bytes, and ISO-2022-JP, which shifts with an escape. Only such pages are decoded.
func withASCIIMarkup(page []byte, contentType string) []byte {
	hasZero := bytes.IndexByte(page, 0) >= 0
	if !hasZero && bytes.IndexByte(page, '\x1b') < 0 {
		return page
	}
	if hasZero { // UTF-16 often has no label, or a wrong one
		if text := []byte(textenc.Decode(page)); indexMeta(text, 0) < len(text) {
			return text
		}
	}
	declared, name, _ := charset.DetermineEncoding(page, contentType)
	if name == "iso-2022-jp" || hasZero && strings.HasPrefix(name, "utf-16") {
		if text, err := declared.NewDecoder().Bytes(page); err == nil {
			return text
		}
	}
	return page
}
