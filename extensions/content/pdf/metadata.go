package pdf

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/klippa-app/go-pdfium/requests"

	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/xmp"
)

const (
	dublinCore = "http://purl.org/dc/elements/1.1/"
	// maxProperty is the most characters of a title, an author or a description.
	maxProperty = 300
	// maxXMP is the most bytes of metadata that are inflated.
	maxXMP = 16 << 20
)

// readMetadata reads the PDF's Info dictionary, and its XMP for what that lacks and for opt-outs.
func (r *reader) readMetadata() error {
	packet, err := r.readXMP()
	if err != nil {
		return err
	}
	r.doc.Signals = r.policy.XMP(packet)
	for _, field := range []struct {
		value     *string
		info, xmp string
	}{
		{&r.doc.Title, "Title", "title"}, {&r.doc.Author, "Author", "creator"}, {&r.doc.Description, "Subject", "description"},
	} {
		stated := cmp.Or(xmp.Values(packet, dublinCore, field.xmp)...)
		// This fails if there is no Info dictionary.
		if info, err := r.engine.FPDF_GetMetaText(&requests.FPDF_GetMetaText{Document: r.file, Tag: field.info}); err == nil {
			stated = cmp.Or(strings.TrimSpace(info.Value), stated)
		}
		*field.value = safetext.Clean(stated, maxProperty)
	}
	return nil
}

var (
	rootReference     = regexp.MustCompile(`/Root (\d+) 0 R`)
	metadataReference = regexp.MustCompile(`/Metadata (\d+) 0 R`)
)

// readXMP returns the XMP of the document itself, not that of a picture in it.
// PDFium has no call for that. But in a copy that it saves, metadata is not
// encrypted, and all objects are written in one plain way.
func (r *reader) readXMP() ([]byte, error) {
	var saved copyBuffer
	_, err := r.engine.FPDF_SaveAsCopy(&requests.FPDF_SaveAsCopy{Document: r.file, Flags: requests.SaveFlagRemoveSecurity, FileWriter: &saved})
	if err != nil {
		return nil, err
	}
	follow := func(reference *regexp.Regexp, in []byte) (object []byte) {
		if match := reference.FindSubmatch(in); match != nil {
			_, object, _ = bytes.Cut(saved, []byte("\n"+string(match[1])+" 0 obj"))
			object, _, _ = bytes.Cut(object, []byte("\nendobj"))
		}
		return object
	}
	trailer := saved[max(0, bytes.LastIndex(saved, []byte("\ntrailer"))):]
	_, packet, _ := bytes.Cut(follow(metadataReference, follow(rootReference, trailer)), []byte("stream\r\n"))
	// The copy no longer says whether the stream is compressed.
	if inflated, err := zlib.NewReader(bytes.NewReader(packet)); err == nil {
		packet, _ = io.ReadAll(io.LimitReader(inflated, maxXMP)) // what came before a fault still counts
	}
	return packet, nil
}

// copyBuffer holds a saved copy, which can be much larger than the file was.
type copyBuffer []byte

func (b *copyBuffer) Write(p []byte) (int, error) {
	if len(*b)+len(p) > maxMemory/2 {
		return 0, errors.New("the copy is too large")
	}
	*b = append(*b, p...)
	return len(p), nil
}
