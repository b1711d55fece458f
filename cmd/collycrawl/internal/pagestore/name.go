package pagestore

import (
	"crypto/sha256"
	"encoding/base32"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/mediatype"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

const (
	maxHostLength = 64
	maxSlugLength = 48
	hashLength    = 20 // 100 bits, too many for a site to find a collision
)

var (
	notInHost     = regexp.MustCompile(`[^a-z0-9.-]+`)
	notInSlug     = regexp.MustCompile(`[^a-z0-9]+`)
	fileExtension = regexp.MustCompile(`\.[a-z][a-z0-9]{1,4}$`)
	windowsDevice = regexp.MustCompile(`^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`)
)

// fileName uses only lower-case ASCII, which every file system keeps apart.
// The hash makes the name unique; the rest is for people.
func fileName(u *url.URL, contentType string) string {
	return path.Join(hostFolder(u), slug(u)+"-"+hash(u)+extension(contentType))
}

func hostFolder(u *url.URL) string {
	name := shorten(notInHost.ReplaceAllString(urls.Host(u), "-"), maxHostLength)
	if name == "" || windowsDevice.MatchString(name) {
		name = "_" + name
	}
	return name
}

func slug(u *url.URL) string {
	// What follows a semicolon is a parameter, often a session's secret.
	words, _, _ := strings.Cut(strings.ToLower(u.Path), ";")
	words = notInSlug.ReplaceAllString(fileExtension.ReplaceAllString(words, ""), "-")
	if words = shorten(words, maxSlugLength); words == "" {
		return "index"
	}
	return words
}

func shorten(name string, limit int) string {
	name = strings.TrimLeft(name, ".-")
	return strings.TrimRight(name[:min(len(name), limit)], ".-")
}

func hash(u *url.URL) string {
	page := *u
	page.User, page.Fragment = nil, "" // a hash of a password could be searched
	sum := sha256.Sum256([]byte(page.String()))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:hashLength])
}

// extensions is by subtype. It stands in for the system's table of types, which
// differs between machines and would let a site choose ".exe".
var extensions = map[string]string{
	"html": ".html", "xhtml+xml": ".xhtml", "xml": ".xml", "json": ".json", "csv": ".csv", "css": ".css", "markdown": ".md",
	"png": ".png", "jpeg": ".jpg", "gif": ".gif", "webp": ".webp", "avif": ".avif", "svg+xml": ".svg",
	"mp4": ".mp4", "webm": ".webm", "ogg": ".ogg", "zip": ".zip", "gzip": ".gz",
	"pdf": ".pdf", "rtf": ".rtf", "epub+zip": ".epub", "msword": ".doc",

	"vnd.openxmlformats-officedocument.wordprocessingml.document":   ".docx",
	"vnd.openxmlformats-officedocument.spreadsheetml.sheet":         ".xlsx",
	"vnd.openxmlformats-officedocument.presentationml.presentation": ".pptx",
}

func extension(contentType string) string {
	switch kind, subtype, _ := strings.Cut(mediatype.Of(contentType), "/"); {
	case extensions[subtype] != "":
		return extensions[subtype]
	case strings.HasSuffix(subtype, "+xml"):
		return ".xml"
	case strings.HasSuffix(subtype, "+json"):
		return ".json"
	case kind == "text":
		return ".txt"
	}
	return ".bin"
}
