package testsite

import (
	"fmt"
	"strings"
)

// A PDF describes a small PDF file, in that format's own syntax.
type PDF struct {
	// Pages holds what each page draws. See Print.
	Pages []string
	// Links are the actions of the first page's links, such as "/S/URI/URI(/a)".
	Links []string
	// Info holds the entries of the Info dictionary, such as "/Title(A)". Trailer holds more entries for the trailer.
	Info, Trailer string
	// XMP is the document's metadata, and PageXMP is that of each page.
	XMP, PageXMP string
	// Filter says how Pages are encoded, such as "/FlateDecode".
	Filter string
}

// Print draws lines of 10-point text, the first at x and y points from the lower left corner.
func Print(x, y int, lines ...string) string {
	out := fmt.Sprintf("BT /F 10 Tf 12 TL %d %d Td ", x, y)
	for _, line := range lines {
		out += fmt.Sprintf("<%x> Tj T* ", line)
	}
	return out + "ET\n"
}

// XMP returns a packet with the given attributes and elements, which may use the prefixes dc and tdm.
func XMP(attributes, elements string) string {
	return `<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">` +
		`<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:tdm="http://www.w3.org/ns/tdmrep/" ` +
		attributes + `>` + elements + `</rdf:Description></rdf:RDF></x:xmpmeta>`
}

// String returns the file.
func (p PDF) String() string {
	const catalog, pageTree = 0, 1
	objects := make([]string, 2)
	add := func(object string) (reference string) {
		objects = append(objects, object)
		return fmt.Sprintf(" %d 0 R", len(objects))
	}
	stream := func(entries, data string) string {
		return add(fmt.Sprintf("<<%s/Length %d>>\nstream\n%s\nendstream", entries, len(data), data))
	}
	metadata := func(xmp string) string {
		if xmp == "" {
			return ""
		}
		return "/Metadata" + stream("/Type/Metadata/Subtype/XML", xmp)
	}
	var kids, links string
	for _, action := range p.Links {
		links += add("<</Type/Annot/Subtype/Link/Rect[0 0 9 9]/A<<" + action + ">>>>")
	}
	font := add("<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>")
	for _, page := range p.Pages {
		kids += add("<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F" + font + ">>>>/Annots[" + links + "]" +
			metadata(p.PageXMP) + "/Contents" + stream("/Filter["+p.Filter+"]", page) + ">>")
		links = ""
	}
	entries := metadata(p.XMP)
	objects[catalog] = "<</Type/Catalog/Pages 2 0 R" + entries + ">>"
	objects[pageTree] = fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", len(p.Pages), kids)
	info := add("<<" + p.Info + ">>")

	var file, table strings.Builder
	file.WriteString("%PDF-1.4\n")
	for i, object := range objects {
		fmt.Fprintf(&table, "%010d 00000 n \n", file.Len())
		fmt.Fprintf(&file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	fmt.Fprintf(&file, "xref\n0 %d\n0000000000 65535 f \n%strailer\n<</Size %[1]d/Root 1 0 R/Info%[3]s%s>>\nstartxref\n%d\n%%%%EOF\n",
		len(objects)+1, &table, info, p.Trailer, file.Len())
	return file.String()
}

// Password is a Trailer that locks a PDF with a password which nobody knows.
var Password = fmt.Sprintf("/ID[(a)(a)]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(%s)/U(%[1]s)>>", strings.Repeat("x", 32))
