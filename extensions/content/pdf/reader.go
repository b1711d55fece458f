package pdf

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"strings"

	pdfiumerrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
)

// reader takes one PDF from the engine, page by page.
type reader struct {
	settings
	engine engine
	file   references.FPDF_DOCUMENT
	base   *url.URL

	doc    Document
	linked map[string]bool
	// output counts the bytes of text and links so far.
	output int
}

func (r *reader) read(e engine, data []byte) error {
	r.engine = e
	pages, err := r.open(data)
	if err != nil {
		return explain(err)
	}
	if err := r.readMetadata(); err != nil {
		return explain(err)
	}
	if _, skips := r.doc.Signals.Skip(); skips {
		return &OptOutError{r.doc.Signals}
	}
	var blocks []block
	for i := range pages {
		page := requests.Page{ByIndex: &requests.PageByIndex{Document: r.file, Index: i}}
		lines, err := r.readLines(page)
		if err == nil {
			err = r.readLinks(page)
		}
		if err != nil {
			return fmt.Errorf("%w, on page %d", explain(err), i+1)
		}
		blocks = append(blocks, inReadingOrder(blocksOf(lines))...)
	}
	if r.doc.paragraphs = paragraphsOf(blocks); len(blocks) == 0 {
		return ErrNoText
	}
	return nil
}

// endMarkWindow is how far from the end of a PDF its last %%EOF may stand.
const endMarkWindow = 1024

func (r *reader) open(data []byte) (pages int, err error) {
	if len(data) == 0 {
		return 0, errors.New("it is empty")
	}
	opened, err := r.engine.OpenDocument(&requests.OpenDocument{File: &data})
	if err != nil {
		return 0, err
	}
	r.file = opened.Document
	// The engine repairs what it can, and would pass off the start of a file as the whole.
	table, err := r.engine.FPDF_DocumentHasValidCrossReferenceTable(&requests.FPDF_DocumentHasValidCrossReferenceTable{Document: r.file})
	if err != nil {
		return 0, err
	}
	if !table.DocumentHasValidCrossReferenceTable && !bytes.Contains(data[max(0, len(data)-endMarkWindow):], []byte("%%EOF")) {
		return 0, errors.New("its end is missing")
	}
	count, err := r.engine.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: r.file})
	if err != nil {
		return 0, err
	}
	if count.PageCount > r.maxPages {
		return 0, fmt.Errorf("%w: it has more than %d pages", ErrLimit, r.maxPages)
	}
	return count.PageCount, nil
}

// spend counts bytes of text or links against the limit.
func (r *reader) spend(size int) error {
	if r.output += size; r.output > r.maxOutput {
		return fmt.Errorf("%w: it has more than %d bytes of text and links", ErrLimit, r.maxOutput)
	}
	return nil
}

// explain turns an error of the engine's into one of this package's.
func explain(err error) error {
	cause, _, _ := strings.Cut(err.Error(), "\n") // a stack trace may follow
	switch {
	case errors.Is(err, ErrLimit):
		return err
	case errors.Is(err, pdfiumerrors.ErrPassword):
		return fmt.Errorf("%w with a password", ErrLocked)
	case errors.Is(err, pdfiumerrors.ErrSecurity):
		return fmt.Errorf("%w with an unknown kind of encryption", ErrLocked)
	case errors.Is(err, pdfiumerrors.ErrFormat):
		cause = "it is cut short, or is no PDF"
	case errors.Is(err, pdfiumerrors.ErrPage):
		cause = "a page cannot be loaded"
	case strings.Contains(cause, "wasm error"): // PDFium aborts when it is refused memory
		return fmt.Errorf("%w: it needs more than %d MiB of memory, or crashes the engine", ErrLimit, maxMemory>>20)
	}
	return fmt.Errorf("%w: %s", ErrDamaged, cause)
}
