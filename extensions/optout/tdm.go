package optout

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/collycrawl/collycrawl/internal/base/safetext"
)

// maxPolicyLength is the most characters of a tdm-policy URL that are reported.
const maxPolicyLength = 256

// tdmClaim is what one carrier of TDMRep says. An empty field is unset.
type tdmClaim struct {
	reservation string // "0" or "1"
	policy      string
}

// addReservation takes one more value. Within a carrier, 1 wins over 0.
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

// addPolicy takes one more URL. Within a carrier, the first wins.
func (c *tdmClaim) addPolicy(value string) {
	if c.policy == "" {
		c.policy = safetext.Clean(strings.TrimSpace(value), maxPolicyLength)
	}
}

func headerClaim(header http.Header) tdmClaim {
	var claim tdmClaim
	for _, line := range header["Tdm-Reservation"] {
		claim.addReservation(line)
	}
	for _, line := range header["Tdm-Policy"] {
		claim.addPolicy(line)
	}
	return claim
}

// tdmCarriers holds the three claims on a page. Each overrides those before it.
type tdmCarriers struct{ file, header, meta tdmClaim }

// appendTDM reports every carrier's reservation, of which only the one that
// holds can skip, and the policy that holds unless rights are not reserved.
func (p Policy) appendTDM(signals Signals, tdm tdmCarriers) Signals {
	if tdm == (tdmCarriers{}) {
		return signals
	}
	var reservation, policy Signal
	carriers := []struct {
		tdmClaim
		source string
		binds  bool
	}{
		{tdm.meta, SourceMeta, true},
		{tdm.header, SourceHeader, true},
		{tdm.file, SourceTDMRep, p.NeedsTDMRep()},
	}
	for _, carrier := range carriers {
		if carrier.reservation != "" {
			signal := Signal{Name: TDMReservation, Value: carrier.reservation, Source: carrier.source}
			if reservation.Value == "" {
				signal.Skips = signal.Value == "1" && carrier.binds && !p.IgnoreAI
				reservation = signal
			}
			signals = append(signals, signal)
		}
		if policy.Value == "" {
			policy = Signal{Name: TDMPolicy, Value: carrier.policy, Source: carrier.source}
		}
	}
	if policy.Value != "" && reservation.Value != "0" {
		signals = append(signals, policy)
	}
	return signals
}
