package crawler

import (
	"errors"
	"fmt"
	"net/url"

	"github.com/collycrawl/collycrawl/extensions/content"
	"github.com/collycrawl/collycrawl/extensions/content/pdf"
)

// Format is the form in which pages are delivered. Its zero value is the page as it was sent.
type Format struct {
	options []content.Option
	// write is nil if pages are not converted.
	write       func(*content.Page) string
	writePDF    func(*pdf.Document) string
	frontMatter bool
	// media is the type of a converted HTML page or PDF.
	media string
	// id tells a later run whether a saved page has this format, from this version of the converter.
	id string
}

// Shape holds the values of --select, --remove and --front-matter.
type Shape struct {
	Select, Remove []string
	FrontMatter    bool
}

// ParseFormat reads the value of --format and the flags that go with it, which its errors name.
func ParseFormat(name string, shape Shape) (Format, error) {
	f := Format{frontMatter: shape.FrontMatter, id: fmt.Sprintf("%s/%d", name, content.Version)}
	switch name {
	case "html":
	case "markdown":
		f.write, f.writePDF, f.media = (*content.Page).Markdown, (*pdf.Document).Markdown, "text/markdown"
	case "text":
		f.write, f.writePDF, f.media = (*content.Page).Text, (*pdf.Document).Text, "text/plain"
	default:
		return Format{}, fmt.Errorf("--format %q is not html, markdown or text", name)
	}
	if shape.FrontMatter {
		f.id += " --front-matter"
	}
	err := errors.Join(f.addSelectors("--select", shape.Select, content.Select), f.addSelectors("--remove", shape.Remove, content.Remove))
	switch {
	case f.converts():
		return f, err
	case shape.FrontMatter:
		return Format{}, errors.New("--front-matter needs --format markdown or --format text")
	}
	return Format{}, err
}

func (f *Format) addSelectors(flag string, selectors []string, optionFor func(string) content.Option) error {
	for _, css := range selectors {
		switch option := optionFor(css); {
		case css == "": // as from a shell variable that is not set
		case !f.converts():
			return fmt.Errorf("%s needs --format markdown or --format text", flag)
		case option.Err() != nil:
			return fmt.Errorf("%s: %w", flag, option.Err())
		default:
			f.options, f.id = append(f.options, option), fmt.Sprintf("%s %s %q", f.id, flag, css)
		}
	}
	return nil
}

func (f Format) converts() bool { return f.write != nil }

// convert returns a page in this format. Its errors are those of content.Parse and pdf.Read.
func (f Format) convert(p *page, at *url.URL) (string, error) {
	if p.media == pdfMedia {
		return f.convertPDF(p.pdf, at)
	}
	page, err := content.Parse(p.body, p.contentType, at, f.options...)
	if err != nil {
		return "", err
	}
	text := f.write(page)
	if text == "" {
		return "", content.ErrEmpty
	}
	return f.headed(text, page.Metadata), nil
}

// headed puts the front matter before a converted page, if that was asked for.
func (f Format) headed(text string, stated content.Metadata) string {
	if f.frontMatter {
		return stated.FrontMatter() + text
	}
	return text
}
