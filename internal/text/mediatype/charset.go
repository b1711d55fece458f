package mediatype

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"

	"github.com/collycrawl/collycrawl/internal/text/markup"
)

// Decode returns a page as UTF-8, and its charset as Charset gives it. The result may be body itself.
func Decode(body []byte, contentType string) (text []byte, from encoding.Encoding, name string) {
	from, name = Charset(body, contentType)
	if name != "utf-8" || !utf8.Valid(body) { // needless decoding would take a quarter of the time that links take
		body, _ = from.NewDecoder().Bytes(body) // replaces what it cannot read, and never fails
	}
	return bytes.TrimPrefix(body, []byte("\uFEFF")), from, name
}

// Charset returns the encoding of a page and its standard name. As in a browser, a byte order
// mark comes first, then contentType, a meta element anywhere in HTML, and an XML declaration.
// A page that declares nothing is UTF-8: nothing is guessed from its bytes.
func Charset(body []byte, contentType string) (encoding.Encoding, string) {
	if marked, name, hasMark := charset.DetermineEncoding(body[:min(len(body), 3)], ""); hasMark {
		return marked, name
	}
	for _, parameter := range parameters.FindAllStringSubmatch(First(contentType), -1) {
		if strings.EqualFold(parameter[1], "charset") {
			if named, name := charset.Lookup(strings.Trim(parameter[2], `"' `)); named != nil {
				return named, name
			}
		}
	}
	return charset.Lookup(cmp.Or(declared(body, Of(contentType)), "utf-8"))
}

var (
	// mime.ParseMediaType gives up on a header with one faulty parameter, which a browser passes over.
	parameters     = regexp.MustCompile(`;\s*([^;=\s]+)=("(?:[^"\\]|\\.)*"|[^;]*)`)
	inMetaContent  = regexp.MustCompile(`(?i)charset\s*=\s*["']?([^\s"';]+)`)
	xmlDeclaration = regexp.MustCompile(`^<\?xml\s[^>]*encoding\s*=\s*["']([^"'>]+)`)
)

// declared returns the standard name of the charset that a page's markup names, or "".
func declared(body []byte, media string) string {
	var inXML string
	if match := xmlDeclaration.FindSubmatch(body[:min(len(body), 1024)]); match != nil {
		inXML = standardName(string(match[1]))
	}
	if isMarkup := IsHTML(media) || media == ""; !isMarkup || inXML != "" && IsXHTML(media) {
		return inXML
	}
	tokens := markup.New(body, "charset", "http-equiv", "content")
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind == html.EndTagToken || string(tokens.Name()) != "meta" {
			continue
		}
		label := tokens.Attr("charset")
		if label == "" && strings.EqualFold(tokens.Attr("http-equiv"), "content-type") {
			if match := inMetaContent.FindStringSubmatch(tokens.Attr("content")); match != nil {
				label = match[1]
			}
		}
		if name := standardName(label); name != "" {
			return name
		}
	}
	return inXML
}

// standardName reads a label in markup by the HTML standard's rules.
func standardName(label string) string {
	switch _, name := charset.Lookup(label); name {
	case "utf-16le", "utf-16be": // the label was readable as ASCII, so it is wrong
		return "utf-8"
	case "x-user-defined":
		return "windows-1252"
	default:
		return name
	}
}
