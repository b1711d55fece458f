package traps

import (
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
)

const (
	// A kind goes last after this many requests in a row that yielded nothing.
	barrenAfter = 3

	// A sample is a page that showed why it holds nothing new. A URL is dropped after so many of its kind,
	// if it is a view of a page that was read, has another query, or has only a path, as most content does.
	viewSamples  = 5
	querySamples = 8
	pathSamples  = 20

	// A part with more values than this is an id, for which a few samples speak. One with
	// fewer is a switch, and each value needs its own: action=edit says nothing of action=view.
	switchValues = 12
	maxParts     = 16
)

// kind is what is known of the URLs with one pattern. It is saved as JSON.
type kind struct {
	Example string `json:"example"`
	// Content is set once a page of it was worth its request. It is then never dropped.
	Content bool `json:"content,omitempty"`
	// Leads counts its pages that held nothing themselves, but may be the way to some that do.
	Leads int `json:"leads,omitempty"`
	// Wasted counts the requests that yielded nothing, and Streak the latest of those in a row.
	Wasted int `json:"wasted,omitempty"`
	Streak int `json:"streak,omitempty"`
	// Samples counts the samples since the last lead, and Evidence is what the latest showed.
	Samples  int              `json:"samples,omitempty"`
	Evidence string           `json:"evidence,omitempty"`
	Parts    map[string]*part `json:"parts,omitempty"`

	// lastLinks are the links of the latest sample.
	lastLinks map[uint64]bool
}

// part is the path, or one parameter.
type part struct {
	// Values maps the hashes of the first values that were queued to whether each was sampled.
	Values map[string]bool `json:"values"`
	// Sampled counts the different values that were sampled.
	Sampled int `json:"sampled,omitempty"`
}

func valueKey(value string) string { return strconv.FormatUint(xxhash.Sum64String(value), 36) }

func (k *kind) isBarren() bool { return k.Streak >= barrenAfter }

// isFixed reports whether all URLs of the kind have had the same value for a part.
func (k *kind) isFixed(name string) bool {
	return k.Parts[name] != nil && len(k.Parts[name].Values) == 1
}

// note records the values of a URL that was queued, or sampled.
func (k *kind) note(a address, sampled bool) {
	if k.Content {
		return
	}
	for _, given := range a.parts() {
		if k.Parts[given.name] == nil && len(k.Parts) < maxParts {
			k.Parts[strings.Clone(given.name)] = &part{Values: map[string]bool{}}
		}
		p := k.Parts[given.name]
		if p == nil || !sampled && len(p.Values) > switchValues {
			continue
		}
		key := valueKey(given.value)
		was, known := p.Values[key]
		if sampled && !was {
			p.Sampled++
		}
		if known || len(p.Values) <= switchValues+pathSamples {
			p.Values[key] = was || sampled
		}
	}
}

// covers reports whether there are enough samples to judge a URL, and each
// of its values was either sampled itself or belongs to a well sampled id.
func (k *kind) covers(a address, samples int) bool {
	if k.Content || k.Samples < samples*(1+k.Leads) {
		return false
	}
	for _, given := range a.parts() {
		p := k.Parts[given.name]
		if p == nil || !p.Values[valueKey(given.value)] && (len(p.Values) <= switchValues || p.Sampled < viewSamples) {
			return false
		}
	}
	return true
}
