// Package mediatype is the command's one reading of a Content-Type header.
package mediatype

import (
	"mime"
	"strings"
)

// First returns the first of the Content-Type headers that a proxy has joined with commas.
func First(contentType string) string {
	if first, _, hasComma := strings.Cut(contentType, ","); hasComma {
		if _, _, err := mime.ParseMediaType(contentType); err != nil { // one that parses has its comma in quotes
			return first
		}
	}
	return contentType
}

// Of returns the media type in lower case, without parameters.
func Of(contentType string) string {
	media, _, _ := strings.Cut(First(contentType), ";")
	return strings.ToLower(strings.TrimSpace(media))
}

// IsHTML reports whether a media type is that of HTML or XHTML.
func IsHTML(media string) bool { return media == "text/html" || media == "application/xhtml+xml" }

// IsText reports whether a media type is HTML or any kind of text.
func IsText(media string) bool { return strings.HasPrefix(media, "text/") || IsHTML(media) }
