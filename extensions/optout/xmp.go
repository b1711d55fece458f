package optout

import "github.com/collycrawl/collycrawl/internal/text/xmp"

// SourceXMP is the source of a signal in a file's own metadata.
const SourceXMP = "XMP metadata"

const tdmNamespace = "http://www.w3.org/ns/tdmrep/"

// XMP returns the TDM reservation, and its policy, in the XMP metadata that stands in data as
// plain text. Most PDFs keep it so; package pdf also finds what is compressed or encrypted.
// A reservation of 0 gives no signal, since by now the headers have decided on the file.
func (p Policy) XMP(data []byte) Signals {
	var claim tdmClaim
	for _, value := range xmp.Values(data, tdmNamespace, "reservation") {
		claim.addReservation(value)
	}
	if claim.reservation != "1" {
		return nil
	}
	signals := Signals{{Name: TDMReservation, Value: "1", Source: SourceXMP, Skips: !p.IgnoreAI}}
	for _, value := range xmp.Values(data, tdmNamespace, "policy") {
		claim.addPolicy(value)
	}
	if claim.policy != "" {
		signals = append(signals, Signal{Name: TDMPolicy, Value: claim.policy, Source: SourceXMP})
	}
	return signals
}
