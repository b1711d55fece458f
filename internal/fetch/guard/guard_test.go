package guard_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/guard"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestPublicKnowsEveryFormOfAnInsideAddress(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "203.0.113.7 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:203.0.113.7 64:ff9b::cb00:7107 2002:cb00:7107::1",
		false: "0.0.0.0 0.1.2.3 127.9.9.9 10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 192.0.0.1 224.0.0.1 255.255.255.255 " +
			":: ::1 fe80::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::10.0.0.1 ::ffff:0:10.0.0.1 " +
			"64:ff9b::7f00:1 64:ff9b:1::1 2002:a00:1::1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := guard.Public(netip.MustParseAddr(address)); got != want {
				t.Errorf("Public(%s) = %v", address, got)
			}
		}
	}
}

type answers []string

func (a answers) LookupNetIP(context.Context, string, string) (found []netip.Addr, _ error) {
	for _, address := range a {
		found = append(found, netip.MustParseAddr(address))
	}
	return found, nil
}

// get requests a page on an in-memory network where IPv6 never answers.
func get(t *testing.T, resolver answers) (dialled []string, _ error) {
	network := testsite.Start(t, testsite.Routes{})
	transport, err := (&guard.Guard{Resolver: resolver}).Protect(&http.Transport{
		DialContext: func(ctx context.Context, kind, address string) (net.Conn, error) {
			if dialled = append(dialled, address); strings.HasPrefix(address, "[") {
				<-ctx.Done()
				return nil, ctx.Err()
			}
			return network.Dial(ctx, kind, address)
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	resp, err := (&http.Client{Transport: transport}).Get("http://site.test/")
	if err != nil {
		return dialled, err
	}
	return dialled, resp.Body.Close()
}

func TestAnAddressThatDoesNotAnswerGivesWayToTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		dialled, err := get(t, answers{"2001:db8::1", "10.0.0.1", "203.0.113.7"})
		if want := []string{"[2001:db8::1]:80", "203.0.113.7:80"}; err != nil || !slices.Equal(dialled, want) || time.Since(start) != 3*time.Second {
			t.Errorf("dialled %v in %v with the error %v, want %v in 3s", dialled, time.Since(start), err, want)
		}
	})
}

func TestAHostWithNoPublicAddressIsNeverDialled(t *testing.T) {
	dialled, err := get(t, answers{"10.0.0.1", "::1"})
	if refused, ok := errors.AsType[*guard.Error](err); !ok || *refused != (guard.Error{Host: "site.test", Address: "10.0.0.1"}) || dialled != nil {
		t.Errorf("dialled %v with the error %v", dialled, err)
	}
	dialled, err = get(t, nil)
	if _, ok := errors.AsType[*net.DNSError](err); !ok || dialled != nil {
		t.Errorf("with no address, dialled %v with the error %v", dialled, err)
	}
}
