package content

import (
	"bytes"
	"regexp"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/marker"
	"golang.org/x/net/html"
)

var blankLines = regexp.MustCompile(`\n\s*\n`)

// renderQuote writes a quote that holds a code block. The converter's own
// renderer marks only the first line of the code, which breaks the block.
func renderQuote(ctx converter.Context, w converter.Writer, quote *html.Node) converter.RenderStatus {
	if !contains(quote, "pre") {
		return converter.RenderTryNext
	}
	var inner bytes.Buffer
	ctx.RenderChildNodes(ctx, &inner, quote)
	text := ctx.UnEscapeContent(blankLines.ReplaceAll(bytes.TrimSpace(inner.Bytes()), []byte("\n\n")))
	for _, newline := range []string{"\n", string(marker.MarkerCodeBlockNewline)} {
		text = bytes.ReplaceAll(text, []byte(newline), []byte(newline+"> "))
	}
	_, _ = w.WriteString("\n\n> " + string(text) + "\n\n") // w is a buffer
	return converter.RenderSuccess
}
