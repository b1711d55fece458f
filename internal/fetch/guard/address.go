package guard

import "net/netip"

// Ranges that netip counts as global although they lead inside a network.
var inside = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"), // carrier NAT, and one cloud's metadata service
	netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("64:ff9b:1::/48"),
	netip.MustParsePrefix("fec0::/10"),
}

// IPv6 ranges that carry an IPv4 address, and the byte at which it starts.
var carriers = map[netip.Prefix]int{
	netip.MustParsePrefix("::/96"):           12,
	netip.MustParsePrefix("::ffff:0:0:0/96"): 12,
	netip.MustParsePrefix("64:ff9b::/96"):    12,
	netip.MustParsePrefix("2002::/16"):       2,
}

// Public reports whether an address belongs to the open internet.
func Public(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	for prefix, start := range carriers {
		if prefix.Contains(address) {
			return Public(netip.AddrFrom4([4]byte(address.AsSlice()[start:])))
		}
	}
	for _, prefix := range inside {
		if prefix.Contains(address) {
			return false
		}
	}
	return address.IsGlobalUnicast() && !address.IsPrivate()
}
