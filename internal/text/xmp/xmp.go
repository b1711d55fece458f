// Package xmp reads properties from XMP, the XML metadata that PDFs and images carry.
package xmp

import (
	"bytes"
	"encoding/xml"
	"strings"
)

// Values returns each value of a property, from every packet that stands in data as plain text.
// The items of a list are values of their own. A slash at the end of a namespace is passed over.
func Values(data []byte, namespace, property string) (values []string) {
	wanted := func(name xml.Name) bool {
		return name.Local == property && strings.TrimSuffix(name.Space, "/") == strings.TrimSuffix(namespace, "/")
	}
	for {
		start := bytes.Index(data, []byte("<rdf:RDF"))
		if start < 0 {
			return values
		}
		decoder := xml.NewDecoder(bytes.NewReader(data[start:]))
		decoder.Strict = false
		values = appendPacket(values, decoder, wanted)
		data = data[start+int(decoder.InputOffset()):]
	}
}

// maxDepth bounds the decoder's memory. Real packets nest about ten deep.
const maxDepth = 100

// appendPacket reads one packet, up to its end or its first fault.
func appendPacket(values []string, decoder *xml.Decoder, wanted func(xml.Name) bool) []string {
	depth, propertyDepth := 0, 0
	for {
		token, err := decoder.Token()
		if err != nil {
			return values
		}
		switch token := token.(type) {
		case xml.StartElement:
			if depth++; wanted(token.Name) {
				propertyDepth = depth
			}
			for _, attr := range token.Attr {
				if wanted(attr.Name) {
					values = append(values, attr.Value)
				}
			}
		case xml.CharData:
			if text := bytes.TrimSpace(token); propertyDepth > 0 && len(text) > 0 {
				values = append(values, string(text))
			}
		case xml.EndElement:
			if depth--; depth < propertyDepth {
				propertyDepth = 0
			}
		}
		if depth == 0 || depth > maxDepth {
			return values
		}
	}
}
