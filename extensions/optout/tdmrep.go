package optout

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"github.com/collycrawl/collycrawl/internal/text/pathpattern"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

// maxTDMRepSize is the size in bytes of the largest tdmrep.json that is read.
const maxTDMRepSize = 512 << 10

// TDMRep is a site's /.well-known/tdmrep.json. It never changes, so it is safe
// for concurrent use. A nil *TDMRep reserves nothing.
type TDMRep struct{ rules []tdmRule }

type tdmRule struct {
	location pathpattern.Pattern
	claim    tdmClaim
}

// parseTDMRep leaves out an entry that lacks a location, or a reservation of 0 or 1. The others hold.
func parseTDMRep(data []byte) (*TDMRep, error) {
	if len(data) > maxTDMRepSize {
		return nil, fmt.Errorf("larger than the limit of %d KiB", maxTDMRepSize>>10)
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // never fails
	var entries []json.RawMessage
	var syntax *json.SyntaxError
	if err := json.Unmarshal(text, &entries); errors.As(err, &syntax) {
		return nil, fmt.Errorf("not valid JSON at byte %d: %s", syntax.Offset, safetext.Clean(syntax.Error(), 100))
	} else if err != nil || entries == nil {
		return nil, errors.New("not a JSON array of rules")
	}
	file := &TDMRep{}
	for _, entry := range entries {
		location, claim := parseTDMEntry(entry)
		if location == "" || claim.reservation == "" {
			continue
		}
		file.rules = append(file.rules, tdmRule{pathpattern.NewPattern(location), claim})
		// Some editors save "é" as "e" and an accent, which few URLs do.
		if composed := norm.NFC.String(location); composed != location {
			file.rules = append(file.rules, tdmRule{pathpattern.NewPattern(composed), claim})
		}
	}
	return file, nil
}

func parseTDMEntry(data []byte) (location string, claim tdmClaim) {
	var entry struct {
		Location    string          `json:"location"`
		Reservation json.RawMessage `json:"tdm-reservation"` // 1, or by mistake "1"
		Policy      string          `json:"tdm-policy"`
	}
	_ = json.Unmarshal(data, &entry) // a field of the wrong type stays empty
	if value, err := strconv.ParseFloat(strings.Trim(string(entry.Reservation), `" `), 64); err == nil && (value == 0 || value == 1) {
		claim.reservation = strconv.Itoa(int(value))
	}
	claim.addPolicy(entry.Policy)
	return strings.TrimSpace(entry.Location), claim
}

// claimFor returns the first rule that matches path. In robots.txt it would be the longest.
func (t *TDMRep) claimFor(path string) tdmClaim {
	if t == nil {
		return tdmClaim{}
	}
	target := pathpattern.NewPath(cmp.Or(path, "/"))
	for _, rule := range t.rules {
		if rule.location.Match(target) {
			return rule.claim
		}
	}
	return tdmClaim{}
}

// size returns about how many bytes of memory the rules take.
func (t *TDMRep) size() int {
	const ruleSize = 3 * 16 // three string headers
	size := cap(t.rules) * ruleSize
	for _, rule := range t.rules {
		size += len(rule.location) + len(rule.claim.policy)
	}
	return size
}
