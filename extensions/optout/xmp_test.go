package optout_test

import (
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestAReservationIsFoundInAnyPacketOfAFile(t *testing.T) {
	reserved, free := testsite.XMP(`tdm:reservation="1"`, ""), testsite.XMP("", "<tdm:reservation>0</tdm:reservation>")
	for file, want := range map[string]bool{
		"\xff" + free + "\x00" + reserved:                 true,
		"<rdf:RDF \xff<rdf:RDF><\x00" + reserved:          true,
		strings.Repeat("<rdf:RDF>", 10_100) + reserved:    true,
		strings.Replace(reserved, "tdmrep/", "tdmrep", 1): true,
		strings.Replace(reserved, "tdmrep/", "other/", 1): false,
		free: false,
		testsite.XMP("", "<tdm:reservation/><dc:x>1</dc:x>"): false,
	} {
		signal, skips := optout.Policy{}.XMP([]byte(file)).Skip()
		if skips != want || skips && signal.String() != "tdm-reservation: 1 in XMP metadata" {
			t.Errorf("%.300q: got %v, %v", file, signal, skips)
		}
	}
}
