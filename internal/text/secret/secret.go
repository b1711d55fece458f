// Package secret recognises the credentials in URLs and headers by their names.
package secret

import (
	"regexp"
	"strings"
)

// Mask stands where a secret was.
const Mask = "xxxxx"

// inURL matches what comes before a secret, and then the secret. A name that has other
// uses, as in ?key=colour, counts only with a value as long as a credential's.
var inURL = regexp.MustCompile(`(?i)((?:[?&;]|&amp;)(?:` +
	`[\w.-]*(?:api[_-]?key|access[_-]?key|secret|password|passwd|signature|credential|sessid|jsessionid)|` +
	`(?:[\w.-]*(?:access|auth|api|private|security|session|oauth|refresh|id)[_-]?)?token|pwd|jwt|cftoken|oscsid|zenid|aspsessionid\w*)=)(` + valueByte + `+)` +
	`|([?&;](?:key|auth|sig|code|pass|ticket|appid|session[_-]?(?:id|key))=)(` + valueByte + `{16,})` +
	`|(/\((?:[A-Z]\([\w-]+\))*?[SF]\()([\w-]+)`) // ASP.NET's /(S(id))/

// valueByte leaves out what ends a value in a URL, or a URL in a text.
const valueByte = `[^&;#?\s"'<>()\\]`

// Hide masks the secrets in a URL, or in the URLs of a text.
func Hide(text string) string {
	if !strings.ContainsAny(text, "=(") {
		return text
	}
	return inURL.ReplaceAllString(text, "${1}${3}${5}"+Mask)
}

// Values returns the secrets that Hide would mask.
func Values(text string) (values []string) {
	if !strings.ContainsAny(text, "=(") {
		return nil
	}
	for _, match := range inURL.FindAllStringSubmatch(text, -1) {
		values = append(values, match[2]+match[4]+match[6])
	}
	return values
}

var headerName = regexp.MustCompile(`(?i)auth|cookie|token|key|secret|session|password|credential|jwt`)

// IsHeader reports whether a request header's name says that it holds a credential.
func IsHeader(name string) bool { return headerName.MatchString(name) }
