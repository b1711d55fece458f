package pdf

import (
	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// readLinks adds a page's links to the document. An address that is only printed is no link, as in HTML.
func (r *reader) readLinks(page requests.Page) error {
	for position := 0; ; {
		next, err := r.engine.FPDFLink_Enumerate(&requests.FPDFLink_Enumerate{Page: page, StartPos: position})
		if err != nil || next.Link == nil {
			return err
		}
		position = *next.NextStartPos
		target, err := r.targetOf(*next.Link)
		if err != nil {
			return err
		}
		if target == nil || *target == "" {
			continue
		}
		if u, err := urls.Resolve(r.base.String(), *target); err == nil {
			u.User = nil
			if err := r.addLink(u.String()); err != nil {
				return err
			}
		}
	}
}

func (r *reader) addLink(address string) error {
	if r.linked[address] {
		return nil
	}
	r.linked[address], r.doc.Links = true, append(r.doc.Links, address)
	return r.spend(len(address))
}

// targetOf returns the URL or the other PDF that a link leads to, or nil.
func (r *reader) targetOf(link references.FPDF_LINK) (*string, error) {
	found, err := r.engine.FPDFLink_GetAction(&requests.FPDFLink_GetAction{Link: link})
	if err != nil || found.Action == nil {
		return nil, err
	}
	kind, err := r.engine.FPDFAction_GetType(&requests.FPDFAction_GetType{Action: *found.Action})
	if err != nil {
		return nil, err
	}
	switch kind.Type {
	case enums.FPDF_ACTION_ACTION_URI:
		uri, err := r.engine.FPDFAction_GetURIPath(&requests.FPDFAction_GetURIPath{Document: r.file, Action: *found.Action})
		if err != nil {
			return nil, err
		}
		return uri.URIPath, nil
	case enums.FPDF_ACTION_ACTION_REMOTEGOTO:
		file, err := r.engine.FPDFAction_GetFilePath(&requests.FPDFAction_GetFilePath{Action: *found.Action})
		if err != nil {
			return nil, err
		}
		return file.FilePath, nil
	}
	return nil, nil
}
