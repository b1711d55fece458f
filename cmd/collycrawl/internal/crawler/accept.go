package crawler

import (
	"fmt"
	"mime"
	"slices"
	"strings"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/mediatype"
)

// Accept is the kinds of content to download besides HTML and text.
type Accept []string

// Extensions whose media type is known the same way on every machine, or that have several.
var typesOf = map[string][]string{
	"all":   {"*/*"},
	"*":     {"*/*"},
	"image": {"image/*"},
	"audio": {"audio/*"},
	"video": {"video/*"},
	"text":  {"text/*"},
	"json":  {"application/json", "*+json"},
	"xml":   {"application/xml", "*+xml"},
	"zip":   {"application/zip", "application/x-zip-compressed"},
	"gz":    {"application/gzip", "application/x-gzip"},
	"epub":  {"application/epub+zip"},
	"js":    {"application/javascript", "application/x-javascript"},
	"md":    {"text/markdown"},
}

// ParseAccept reads file extensions such as "pdf", media types such as
// "image/png" or "image/*", and "all".
func ParseAccept(names []string) (Accept, error) {
	var accept Accept
	for _, given := range names {
		name := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(given)), ".")
		switch byExtension := mime.TypeByExtension("." + name); {
		case typesOf[name] != nil:
			accept = append(accept, typesOf[name]...)
		case strings.Count(name, "/") == 1:
			accept = append(accept, name)
		case byExtension != "":
			accept = append(accept, mediatype.Of(byExtension))
		default:
			return nil, fmt.Errorf("%q is not a known kind of file; give its media type, such as application/pdf", given)
		}
	}
	return accept, nil
}

func (a Accept) allows(media string) bool {
	if mediatype.IsText(media) {
		return true
	}
	major, _, _ := strings.Cut(media, "/")
	_, suffix, _ := strings.Cut(media, "+")
	return slices.ContainsFunc(a, func(pattern string) bool {
		return pattern == media || pattern == "*/*" || pattern == major+"/*" || pattern == "*+"+suffix
	})
}
