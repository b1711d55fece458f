package sitemap

import (
	"bytes"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/net/html/charset"

	"github.com/collycrawl/collycrawl/internal/text/inflate"
	"github.com/collycrawl/collycrawl/internal/text/peek"
	"github.com/collycrawl/collycrawl/internal/text/textenc"
)

var errTooLarge = fmt.Errorf("the file is larger than %d MiB", MaxSize>>20)

// gunzip undoes gzip, which a server may apply to a file that has it already.
// Every layer is held to MaxSize.
func gunzip(r io.Reader) (io.Reader, error) {
	for layers := 0; ; layers++ {
		start, whole := peek.Head(inflate.Limit(r, MaxSize, errTooLarge), 2)
		if !inflate.IsGzip(start) {
			return whole, nil
		}
		if layers == maxGzipLayers {
			return nil, fmt.Errorf("compressed more than %d times", maxGzipLayers)
		}
		var err error
		if r, err = inflate.Body(whole, "gzip"); err != nil {
			return nil, err
		}
	}
}

var declaration = regexp.MustCompile(`(?i)<\?xml\s[^>]*encoding\s*=\s*["']?([\w:.-]+)`)

// toUTF8 follows a declaration only for charsets that textenc cannot recognise:
// files are often saved again in another encoding with the old label left in.
func toUTF8(r io.Reader) io.Reader {
	head, r := peek.Head(r, 1024)
	if m := declaration.FindSubmatch(head); m != nil && !bytes.HasPrefix(head, []byte("\ufeff")) {
		switch encoding, name := charset.Lookup(string(m[1])); name {
		case "", "utf-8", "utf-16le", "utf-16be", "windows-1252", "replacement":
		default:
			return encoding.NewDecoder().Reader(r)
		}
	}
	return textenc.NewReader(r)
}
