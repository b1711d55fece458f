package robots

import (
	"slices"
	"strings"
)

var (
	breakingTags = strings.Fields("br p pre div hr ul ol li table tr td html head title meta link body h1 h2 h3 textarea xmp !")
	inlineTags   = strings.Fields("a b i em strong span font code tt")
	// The entities are few on purpose: html.UnescapeString would turn the "&copy" of "/*?a&copy=" into a sign.
	entities = strings.NewReplacer("&nbsp;", " ", "&#160;", " ", "&#42;", "*", "&#38;", "&", "&amp;", "&")
)

// unwrapHTML returns the lines that a browser would show for one line of the
// file. Only tags that lay out text are taken for markup, because a rule such as
// "Disallow: /*<script>" means what it says. inPage says that the file starts
// with a tag; elsewhere a comment hides every tag but <br>.
func unwrapHTML(line string, inPage bool) string {
	if !inPage && !strings.Contains(line, "<") {
		return line
	}
	var out strings.Builder
	marked, inComment := inPage, false
	for line != "" {
		text, name, rest := cutTag(line)
		inComment = inComment || !inPage && strings.Contains(text, "#")
		switch {
		case slices.Contains(breakingTags, name) && (!inComment || name == "br"):
			out.WriteString(text)
			out.WriteByte('\n')
			marked, inComment = true, false
		case slices.Contains(inlineTags, name) && !inComment:
			out.WriteString(text)
			marked = true
		default:
			out.WriteString(line[:len(line)-len(rest)])
		}
		line = rest
	}
	if !marked {
		return out.String()
	}
	return entities.Replace(out.String())
}

// cutTag cuts s around its first "<". name is the tag's lower-case name, "!" for a
// comment or a doctype, or "" if no tag starts there.
func cutTag(s string) (text, name, rest string) {
	text, rest, _ = strings.Cut(s, "<")
	end := strings.IndexAny(rest, "<>")
	if end < 0 || rest[end] == '<' {
		return text, "", rest
	}
	inside := strings.TrimPrefix(rest[:end], "/")
	if strings.HasPrefix(inside, "!") || strings.HasPrefix(inside, "?") {
		return text, "!", rest[end+1:]
	}
	return text, strings.ToLower(leadingToken(inside)), rest[end+1:]
}
