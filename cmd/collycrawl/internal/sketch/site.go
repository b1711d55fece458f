package sketch

import "slices"

// maxSample bounds the memory. So many pages, taken at random, show well enough what a site's pages share.
const maxSample = 300

// An Edit is a page's text before and after a change.
type Edit struct{ Before, After Sketch }

// Site learns from the edits to a site's pages which phrases they share, such as those of a template or of an
// error message. All other phrases are a page's own. Add all edits, in random order, before you ask about one.
type Site struct{ before, after crowd }

// Add takes in an edit.
func (s *Site) Add(e Edit) {
	if e.Before.Sum != e.After.Sum && len(s.after.limits) < maxSample {
		s.before.add(e.Before)
		s.after.add(e.After)
	}
}

// Flattens reports whether an edit makes a page say nearly the same as the others: what set
// it apart is gone, and little of its own has come in its place.
func (s *Site) Flattens(e Edit) bool {
	if e.Before.Sum == e.After.Sum {
		return false
	}
	if isCommon(s.after.sums[e.After.Sum], len(s.after.limits)) && s.before.sums[e.Before.Sum] <= 1 {
		return true // word for word, which a sample can miss in a large template
	}
	// Only what both sketches cover is compared, so that the counts are of one scale.
	var before, ownBefore, kept, ownKept, added, ownAdded, ownAfter int
	for _, hash := range e.Before.Phrases {
		if e.After.covers(hash) {
			own, stays := !s.before.shares(hash), e.After.has(hash)
			before, kept = before+1, kept+count(stays)
			ownBefore, ownKept = ownBefore+count(own), ownKept+count(own && stays)
		}
	}
	for _, hash := range e.After.Phrases {
		own, isNew := !s.after.shares(hash), !e.Before.has(hash) && !s.before.shares(hash)
		ownAfter += count(own && e.Before.covers(hash))
		added, ownAdded = added+count(isNew), ownAdded+count(own && isNew)
	}
	if ownBefore == 0 { // nothing is known to have set it apart, so it must have been replaced as a whole
		return 2*kept <= before && 10*ownAdded <= added
	}
	// An error page has a few words of its own too, such as the time or the URL.
	sharesWhatIsNew := 2*ownAdded < added
	hasShrunk := 4*ownAfter <= ownBefore && 2*s.after.own(e.After) <= len(e.After.Phrases)
	return 4*ownKept < ownBefore && (sharesWhatIsNew || hasShrunk)
}

func count(is bool) int {
	if is {
		return 1
	}
	return 0
}

// crowd counts the texts that have each phrase, and each Sum.
type crowd struct {
	phrases map[uint32]int
	sums    map[uint64]int
	limits  []uint32 // of each sketch, sorted
}

func (c *crowd) add(s Sketch) {
	if c.phrases == nil {
		c.phrases, c.sums = map[uint32]int{}, map[uint64]int{}
	}
	for _, hash := range s.Phrases {
		c.phrases[hash]++
	}
	c.sums[s.Sum]++
	at, _ := slices.BinarySearch(c.limits, s.limit())
	c.limits = slices.Insert(c.limits, at, s.limit())
}

// isCommon asks for only a third, since a site may have two error pages.
func isCommon(texts, of int) bool { return texts > 1 && 3*texts > of }

// shares judges a phrase by the sketches that can tell whether their text has it.
func (c *crowd) shares(hash uint32) bool {
	blind, _ := slices.BinarySearch(c.limits, hash)
	return isCommon(c.phrases[hash], len(c.limits)-blind)
}

func (c *crowd) own(s Sketch) (n int) {
	for _, hash := range s.Phrases {
		n += count(!c.shares(hash))
	}
	return n
}
