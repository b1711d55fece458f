package progress

// Traffic is what a crawl has cost its sites.
type Traffic struct {
	// Requests counts every attempt, redirect hop and probe, and files such as robots.txt.
	Requests int `json:"requests"`
	// Bytes counts headers and bodies in both directions, before bodies are inflated.
	Bytes int64 `json:"bytes"`
	// HeaviestHosts holds the ten with the most bytes, in falling order.
	HeaviestHosts []HostTraffic `json:"heaviest_hosts,omitempty"`
}

// HostTraffic is one host's part of the [Traffic].
type HostTraffic struct {
	Host     string `json:"host"`
	Requests int    `json:"requests"`
	Bytes    int64  `json:"bytes"`
}
