package optout

import "slices"

// The names of signals. The directive "none" gives both NoIndex and NoFollow.
const (
	NoAI           = "noai"
	NoImageAI      = "noimageai"
	NoML           = "noml"
	NoIndex        = "noindex"
	NoFollow       = "nofollow"
	TDMReservation = "tdm-reservation"
	TDMPolicy      = "tdm-policy"
	ContentSignal  = "content-signal"
	ContentUsage   = "content-usage"
)

// The places where a signal is found.
const (
	SourceHeader = "header"
	SourceMeta   = "meta"
	SourceRobots = "robots.txt"
	SourceTDMRep = "tdmrep.json"
)

// Signal is one thing that a site said about a page.
type Signal struct {
	// Name is one of the constants from NoAI to ContentUsage.
	Name string `json:"name"`
	// Value is such as "1" or "ai-train=no", and empty for a robots directive.
	// It is short and safe to print.
	Value string `json:"value,omitempty"`
	// Source is one of the Source constants.
	Source string `json:"source"`
	// Skips reports whether the signal skips the page under the policy.
	Skips bool `json:"skips,omitempty"`
}

// String returns one line of evidence, such as "noai in the X-Robots-Tag header".
func (s Signal) String() string {
	what, where := s.Name, s.Source
	if s.Value != "" {
		what += ": " + s.Value
	}
	switch {
	case s.Source == SourceMeta:
		where = "a meta tag"
	case s.Source == SourceHeader && s.Value == "":
		where = "the X-Robots-Tag header"
	case s.Source == SourceHeader:
		where = "a response header"
	}
	return what + " in " + where
}

// Signals is all that was said about one page, without repeats.
type Signals []Signal

// Skip returns the first signal that skips the page, if there is one.
func (s Signals) Skip() (Signal, bool) {
	for _, signal := range s {
		if signal.Skips {
			return signal, true
		}
	}
	return Signal{}, false
}

// NoFollow reports whether the page asks that none of its links be followed.
func (s Signals) NoFollow() bool {
	return slices.ContainsFunc(s, func(signal Signal) bool { return signal.Name == NoFollow })
}
