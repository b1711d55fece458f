package robots

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"

	"github.com/collycrawl/collycrawl/internal/text/pathpattern"
	"github.com/collycrawl/collycrawl/internal/text/textenc"
)

// Parse reads a robots.txt in any common encoding. It never fails: a line that
// makes no sense is skipped. Of a longer file it keeps the first MaxSize bytes,
// less the line that the limit cuts.
func Parse(data []byte) *File {
	f := &File{truncated: len(data) > MaxSize}
	data = data[:min(len(data), MaxSize)]
	// Google's robots.txt checks require that a byte order mark which is cut short be dropped too.
	text := strings.TrimLeft(textenc.ToLF(textenc.Decode(data)), "\uFEFFï»¿")
	if f.truncated {
		text = text[:strings.LastIndexByte(text, '\n')+1]
		data = data[:bytes.LastIndexAny(data, "\r\n")+1]
	}
	isLatin1 := !utf8.Valid(data) && bytes.IndexByte(data, 0) < 0

	var list []byte
	sitemaps, names := map[string]bool{}, map[string]bool{}
	for _, d := range directivesIn(text) {
		switch d.field {
		case fieldSitemap:
			if d.value != "" && !sitemaps[d.value] && len(sitemaps) < maxSitemaps {
				sitemaps[d.value] = true
				f.sitemaps = append(f.sitemaps, strings.Clone(d.value)) // or it would keep the whole text alive
			}
			continue
		case fieldAllow, fieldDisallow:
			list = appendRule(list, d)
			if spelling, ok := otherSpelling(d.value, isLatin1); ok {
				d.value = spelling
				list = appendRule(list, d)
			}
			continue
		case fieldUserAgent:
			d.key = strings.ToLower(groupName(d.value))
			names[d.key] = true
		case fieldCrawlDelay:
			d.key, d.value = strconv.FormatInt(int64(parseCrawlDelay(d.value)), 10), ""
		case fieldRequestRate:
			d.key, d.value = strconv.FormatInt(int64(parseRequestRate(d.value)), 10), ""
		}
		list = d.appendTo(list)
	}
	f.directives, f.sitemaps = string(list), slices.Clip(f.sitemaps)
	f.names = " " + strings.Join(slices.Collect(maps.Keys(names)), " ") + " "
	return f
}

// directivesIn returns the lines of text that have a known field.
func directivesIn(text string) (found []directive) {
	inPage := strings.HasPrefix(trim(text), "<")
	number := 0
	for line := range strings.SplitSeq(text, "\n") {
		number++
		for part := range strings.SplitSeq(unwrapHTML(line, inPage), "\n") {
			if field, value, ok := readField(part); ok {
				found = append(found, directive{field: field, line: number, value: value})
			}
		}
	}
	return found
}

// appendRule adds the ways to read an Allow or Disallow line: as a path, and perhaps as a URL.
//
// RFC 9309 has no pattern without its first slash, and none with a host. What
// the owner wants kept out is plain enough, but no guess may let a crawler in.
func appendRule(list []byte, d directive) []byte {
	pattern := "" // matches nothing, though its line still ends a list of agents
	if strings.HasPrefix(d.value, "/") || strings.HasPrefix(d.value, "*") {
		pattern = d.value
	} else if d.field == fieldDisallow && d.value != "" {
		pattern = "/" + d.value
	}
	d.key = string(pathpattern.NewPattern(pattern))
	list = d.appendTo(list)
	if site, pattern, ok := cutSite(d.value); ok && d.field == fieldDisallow {
		d.key, d.site = string(pathpattern.NewPattern(pattern)), site
		list = d.appendTo(list)
	}
	return list
}

// otherSpelling returns a second way in which URLs may spell a pattern. A site
// that saves "/café" as Latin-1 may use "/caf%E9" as well as "/caf%C3%A9", and a
// name pasted from macOS has its accents apart, which its URL seldom has.
func otherSpelling(pattern string, isLatin1 bool) (string, bool) {
	if isASCII(pattern) {
		return "", false
	}
	if composed := norm.NFC.String(pattern); composed != pattern || !isLatin1 {
		return composed, composed != pattern
	}
	original, err := charmap.Windows1252.NewEncoder().String(pattern)
	return string(pathpattern.NewPattern(original)), err == nil
}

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
