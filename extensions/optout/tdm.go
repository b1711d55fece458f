package optout

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

// maxPolicyLength is the most characters of a tdm-policy URL that are reported.
const maxPolicyLength = 256

// tdmClaim is what one source of TDMRep (file, header or meta tag) says. An empty field is unset.
type tdmClaim struct {
	reservation string // "0" or "1"
	policy      string
}

// addReservation takes one more value. Within a source, 1 wins over 0.
func (c *tdmClaim) addReservation(value string) {
	for part := range strings.SplitSeq(value, ",") { // a proxy may have joined header lines
		switch strings.TrimFunc(part, func(r rune) bool { return isGap(r) || r == '"' }) {
		case "1":
			c.reservation = "1"
		case "0":
			c.reservation = cmp.Or(c.reservation, "0")
		}
	}
}

// addPolicy takes one more URL. Within a source, the first wins.
func (c *tdmClaim) addPolicy(value string) {
	if c.policy == "" {
		c.policy = safetext.Clean(strings.TrimSpace(value), maxPolicyLength)
	}
}

func headerClaim(header http.Header) tdmClaim {
	var claim tdmClaim
	claim.addReservation(strings.Join(header["Tdm-Reservation"], ","))
	for _, line := range header["Tdm-Policy"] {
		claim.addPolicy(line)
	}
	return claim
}

// appendTDM reports the reservation of every source that has one. Only the first of meta, header
// and file decides whether the page is skipped. The first policy is added, unless that reservation is 0.
func (p Policy) appendTDM(signals Signals, meta, header, file tdmClaim) Signals {
	var reservation, policy Signal
	sources := []struct {
		tdmClaim
		name  string
		binds bool
	}{
		{meta, SourceMeta, true},
		{header, SourceHeader, true},
		{file, SourceTDMRep, p.NeedsTDMRep()},
	}
	for _, source := range sources {
		if source.reservation != "" {
			signal := Signal{Name: TDMReservation, Value: source.reservation, Source: source.name}
			if reservation.Value == "" {
				signal.Skips = signal.Value == "1" && source.binds && !p.IgnoreAI
				reservation = signal
			}
			signals = append(signals, signal)
		}
		if policy.Value == "" {
			policy = Signal{Name: TDMPolicy, Value: source.policy, Source: source.name}
		}
	}
	if policy.Value != "" && reservation.Value != "0" {
		signals = append(signals, policy)
	}
	return signals
}
