package content

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"

	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

// maxStatement is the longest value of a field of Metadata, in characters.
const maxStatement = 1000

// Metadata is what a page states about itself. Nothing is inferred: a field is empty where the
// page is silent. Each is one line, safe to print.
type Metadata struct {
	// URL is the page's address, without a user name, password or fragment.
	URL string
	// Language is a tag such as "en-GB". Author joins several names with commas.
	Title, Language, Description, Author string
	// Published and Modified are spelt as the page spells them, which is mostly ISO 8601.
	Published, Modified string
}

// FrontMatter returns the fields that are set as a YAML block, to put before Markdown or Text.
func (m Metadata) FrontMatter() string {
	block := "---\n"
	for _, field := range [][2]string{
		{"url", m.URL}, {"title", m.Title}, {"language", m.Language}, {"description", m.Description},
		{"author", m.Author}, {"published", m.Published}, {"modified", m.Modified},
	} {
		if field[1] != "" { // YAML reads Go's escapes; "<" is escaped for readers that take the block for Markdown
			block += field[0] + ": " + strings.ReplaceAll(strconv.Quote(field[1]), "<", `\u003c`) + "\n"
		}
	}
	return block + "---\n\n"
}

// statements holds the first value of each meta element by its name in lower case, and
// those of JSON-LD under "ld:" and their name. Names in angle brackets come from other markup.
type statements map[string]string

func (s statements) copyTo(m *Metadata) {
	m.Title = s.first("<title>", "og:title", "ld:headline", "dc.title")
	m.Language = s.first("<html>", "content-language", "dc.language", "ld:inlanguage")
	m.Description = s.first("description", "og:description", "ld:description", "dc.description", "twitter:description")
	m.Author = s.first("author", "ld:author", "dc.creator", "citation_author", "article:author")
	m.Published = s.first("article:published_time", "ld:datepublished", "datepublished", "dcterms.issued", "dcterms.created", "citation_publication_date", "dc.date", "date")
	m.Modified = s.first("article:modified_time", "ld:datemodified", "datemodified", "dcterms.modified", "og:updated_time")
}

func (s statements) first(names ...string) string {
	for _, name := range names {
		if s[name] != "" {
			return safetext.Clean(oneLine(withoutControls(s[name])), maxStatement)
		}
	}
	return ""
}

func (s statements) add(name, value string) {
	if name = strings.ToLower(name); s[name] == "" {
		s[name] = strings.TrimSpace(value)
	}
}

// isArticle reports whether the page calls itself an article or a blog post.
func (s statements) isArticle() bool {
	return strings.EqualFold(s["og:type"], "article") || s["ld:article"] != "" || s["article:published_time"] != "" || s["datepublished"] != "" || s["<bodies>"] == "1"
}

func readStatements(doc *html.Node) statements {
	s, bodies := statements{}, 0
	walk(doc, func(n *html.Node) bool {
		switch {
		case n.Type != html.ElementNode || n.Namespace != "":
			return false
		case n.Data == "html":
			s.add("<html>", attr(n, "lang"))
			s.add("<html>", attr(n, "xml:lang"))
		case n.Data == "title":
			s.add("<title>", textOf(n))
		case n.Data == "meta":
			for _, key := range []string{"name", "property", "http-equiv"} {
				s.add(attr(n, key), attr(n, "content"))
			}
		case n.Data == "script" && attr(n, "type") == "application/ld+json":
			s.addLinkedData([]byte(textOf(n)))
		}
		if attr(n, "itemprop") == "articleBody" || strings.Contains(attr(n, "class"), "entry-content") {
			bodies++
		}
		if name := attr(n, "itemprop"); name == "datePublished" || name == "dateModified" {
			s.add(name, attr(n, "content"))
			s.add(name, attr(n, "datetime"))
		}
		return true
	})
	s["<bodies>"] = strconv.Itoa(bodies) // a blog's front page has one for each post
	return s
}

// A thing is an item of JSON-LD, as far as we read it.
type thing struct {
	Type                                                           oneOrMany[string] `json:"@type"`
	Graph                                                          []json.RawMessage `json:"@graph"`
	Author                                                         oneOrMany[json.RawMessage]
	Headline, Description, InLanguage, DatePublished, DateModified string
}

// oneOrMany is a list, which JSON-LD may write as its only element.
type oneOrMany[T string | json.RawMessage] []T

func (l *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	_ = json.Unmarshal(data, (*[]T)(l)) // a value of the wrong type must not hide the other fields
	return nil
}

// addLinkedData takes what JSON-LD says of the page. What does not parse states nothing.
func (s statements) addLinkedData(data []byte) {
	var items oneOrMany[json.RawMessage]
	_ = json.Unmarshal(data, &items)
	for _, item := range items {
		for _, member := range s.addThing(item).Graph {
			s.addThing(member)
		}
	}
}

func (s statements) addThing(data []byte) (t thing) {
	_ = json.Unmarshal(data, &t)
	kind := strings.Join(t.Type, " ")
	if strings.Contains(kind, "BlogPosting") || strings.Contains(kind, "Article") && !strings.Contains(kind, "TechArticle") {
		s.add("ld:article", kind)
	}
	if !strings.Contains(kind, "Article") && !strings.Contains(kind, "Posting") && !strings.Contains(kind, "Page") && kind != "Recipe" {
		return t // it describes the site, its owner or an image
	}
	var authors []string
	for _, author := range t.Author {
		var person struct{ Name string }
		if json.Unmarshal(author, &person.Name) != nil {
			_ = json.Unmarshal(author, &person)
		}
		if person.Name != "" {
			authors = append(authors, person.Name)
		}
	}
	s.add("ld:author", strings.Join(authors, ", "))
	s.add("ld:headline", t.Headline)
	s.add("ld:description", t.Description)
	s.add("ld:inLanguage", t.InLanguage)
	s.add("ld:datePublished", t.DatePublished)
	s.add("ld:dateModified", t.DateModified)
	return t
}
