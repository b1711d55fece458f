package robots

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// field is a kind of line. Its value marks the line in a File's directives.
type field byte

const (
	noField            field = 0
	fieldUserAgent     field = 'U'
	fieldAllow         field = '+'
	fieldDisallow      field = '-'
	fieldCrawlDelay    field = 'D'
	fieldRequestRate   field = 'R'
	fieldSitemap       field = 'M'
	fieldContentSignal field = 'S'
	fieldContentUsage  field = 'C'
)

// longestFieldName bounds the letters that are read in search of a field.
const longestFieldName = 16

// fieldNamed returns the field with these lower-case letters, or noField.
func fieldNamed(letters []byte) field {
	switch string(letters) {
	case "useragent", "useragents", "useragnet", "usragent", "useagent", "useraget", "seragent":
		return fieldUserAgent
	case "allow", "alow", "alllow", "allowed":
		return fieldAllow
	case "disallow", "dissallow", "dissalow", "disalow", "diasllow", "disallaw", "disalllow",
		"disllow", "dsiallow", "desallow", "disallowed":
		return fieldDisallow
	case "crawldelay", "crawldelays", "crawlerdelay", "crawdelay", "crawldealy":
		return fieldCrawlDelay
	case "requestrate":
		return fieldRequestRate
	case "sitemap", "sitemaps":
		return fieldSitemap
	case "contentsignal", "contentsignals":
		return fieldContentSignal
	case "contentusage":
		return fieldContentUsage
	}
	return noField
}

// readField splits one line into its field and value.
func readField(line string) (_ field, value string, ok bool) {
	line, _, _ = strings.Cut(line, "#")
	line = trim(line)
	// Joining two files leaves the second one's byte order mark before its first
	// User-agent line, and to lose that line would hand its rules to another
	// agent. Before any other field, the mark makes a bad line.
	line, marked := strings.CutPrefix(line, "\uFEFF")
	field, rest := cutFieldName(line)
	if field == noField || marked && field != fieldUserAgent {
		return noField, "", false
	}
	rest = trim(rest)
	for _, colon := range [...]string{":", "："} {
		if value, ok := strings.CutPrefix(rest, colon); ok {
			return field, tidyValue(field, trim(value)), true
		}
	}
	return field, rest, fitsWithoutColon(field, rest)
}

// tidyValue takes off quotes, and reads wide letters and digits as plain ones
// where the value is a name or a number.
func tidyValue(field field, value string) string {
	for _, quotes := range [...][2]string{{`"`, `"`}, {"'", "'"}, {"“", "”"}} {
		if inside, ok := strings.CutPrefix(value, quotes[0]); ok && strings.HasSuffix(inside, quotes[1]) {
			value = trim(strings.TrimSuffix(inside, quotes[1]))
		}
	}
	if !isASCII(value) && (field == fieldUserAgent || field == fieldCrawlDelay || field == fieldRequestRate) {
		return width.Fold.String(value)
	}
	return value
}

// cutFieldName reads a field's name whatever its case and however its words are
// joined.
func cutFieldName(line string) (_ field, rest string) {
	letters := make([]byte, 0, longestFieldName)
	for i, r := range line {
		if isLetter(line[i]) && len(letters) < longestFieldName {
			letters = append(letters, byte(unicode.ToLower(r)))
			continue
		}
		if field := fieldNamed(letters); field != noField {
			return field, line[i:]
		}
		if len(letters) == 0 || !isSpace(r) && r != '_' && !unicode.Is(unicode.Dash, r) {
			return noField, ""
		}
	}
	return fieldNamed(letters), ""
}

// fitsWithoutColon tells a forgotten colon from prose, such as "Allow cookies",
// and from other fields, such as "Allow-origin: *".
func fitsWithoutColon(field field, value string) bool {
	switch field {
	case fieldAllow, fieldDisallow:
		return value == "" || value[0] == '/' || value[0] == '*'
	case fieldUserAgent:
		return value != "" && value[0] != '-' && groupName(value) != "" && !strings.ContainsFunc(value, isSpace)
	case fieldSitemap:
		return strings.HasPrefix(value, "/") || strings.HasPrefix(strings.ToLower(value), "http")
	}
	return true
}

// isASCII needs valid UTF-8.
func isASCII(s string) bool { return utf8.RuneCountInString(s) == len(s) }

func trim(s string) string { return strings.TrimFunc(s, isSpace) }

// isSpace also knows the invisible characters that come with pasted text, and
// the padding and end-of-file mark that some editors leave.
func isSpace(r rune) bool {
	switch r {
	case 0, '\x1A', '\u200B', '\u200E', '\u200F', '\u2060':
		return true
	}
	return unicode.IsSpace(r)
}

const numberSyntax = `((?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)`

var (
	delaySyntax = regexp.MustCompile(`^\+?` + numberSyntax + `[\s\pZ]*([a-z]*)`)
	rateSyntax  = regexp.MustCompile(`^` + numberSyntax + `[\s\pZ]*/[\s\pZ]*` + numberSyntax + `?[\s\pZ]*([a-z]*)`)
)

// parseCrawlDelay reads values such as "2.5", "2,5" and "10s". It returns 0 for
// one that it cannot read.
func parseCrawlDelay(value string) time.Duration {
	parts := delaySyntax.FindStringSubmatch(strings.ToLower(value))
	if parts == nil {
		return 0
	}
	return scale(unitNamed(parts[2]), parseNumber(parts[1]))
}

// parseRequestRate returns the gap that a value such as "3/10m" asks for, or 0.
// A time window after it is ignored, so the rate holds at all hours.
func parseRequestRate(value string) time.Duration {
	parts := rateSyntax.FindStringSubmatch(strings.ToLower(value))
	if parts == nil {
		return 0
	}
	requests, period := parseNumber(parts[1]), 1.0
	if parts[2] != "" {
		period = parseNumber(parts[2])
	}
	if requests == 0 || parts[2]+parts[3] == "" {
		return 0
	}
	return scale(unitNamed(parts[3]), period/requests)
}

func parseNumber(s string) float64 {
	// The syntax is known to be right, and a number that is too large comes back
	// as infinity.
	n, _ := strconv.ParseFloat(strings.Replace(s, ",", ".", 1), 64)
	return min(n, math.MaxFloat64)
}

func unitNamed(name string) time.Duration {
	switch name {
	case "ms", "msec", "millisecond", "milliseconds":
		return time.Millisecond
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	}
	return time.Second
}

// scale returns count units, or the longest Duration if that is too long.
func scale(unit time.Duration, count float64) time.Duration {
	if nanoseconds := math.Round(float64(unit) * count); nanoseconds < math.MaxInt64 {
		return time.Duration(nanoseconds)
	}
	return math.MaxInt64
}
