package traffic

import (
	"fmt"
	"testing"
)

func TestTheHeaviestOfAnyNumberOfHostsAreKnownInBoundedMemory(t *testing.T) {
	var c Counter
	const hosts = 3 * countedHosts
	for i := range hosts {
		c.Add(fmt.Sprint("light", i), 1, 10)
		c.Add(fmt.Sprint("heavy", i%12), 1, 100+i%12)
	}
	got := c.Traffic()
	if got.Requests != 2*hosts || len(got.HeaviestHosts) != heaviestHosts || len(c.hosts) > countedHosts {
		t.Fatalf("%+v, with %d hosts kept", got, len(c.hosts))
	}
	for i, h := range got.HeaviestHosts {
		if n := 11 - i; h.Host != fmt.Sprint("heavy", n) || h.Requests != hosts/12 || h.Bytes != int64(hosts/12*(100+n)) {
			t.Errorf("number %d is %+v", i, h)
		}
	}
}
