// Package mediatype reads a Content-Type header, and the charset that a page declares.
package mediatype

import "strings"

// First returns the first of the Content-Type headers that a proxy has joined with commas.
func First(contentType string) string {
	quoted := false
	for i, c := range contentType {
		if quoted = quoted != (c == '"'); c == ',' && !quoted {
			return contentType[:i]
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
func IsHTML(media string) bool { return media == "text/html" || IsXHTML(media) }

// IsXHTML reports whether a media type is that of XHTML.
func IsXHTML(media string) bool { return media == "application/xhtml+xml" }

// IsText reports whether a media type is HTML or any kind of text.
func IsText(media string) bool { return strings.HasPrefix(media, "text/") || IsHTML(media) }
