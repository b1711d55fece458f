package optout

// The uses that Content-Signal and Content-Usage speak of.
const (
	useSearch = iota
	useAIInput
	useAITrain
	useReuse // Content-Signal's "use", which no purpose stands for
	useCount
)

// preference is a site's answer for one use. The zero value says nothing.
type preference struct {
	text       string  // as it is reported, such as "ai-train=no"
	strictness int     // the stricter of two answers wins a tie
	refuses    Purpose // empty unless the answer is no
}

// preferences holds an answer for each use.
type preferences [useCount]preference

func (p preference) stricter(other preference) preference {
	if other.strictness > p.strictness {
		return other
	}
	return p
}

// answer returns the preference for a key that takes a yes or a no.
func answer(key, value string, refused bool, purpose Purpose) preference {
	if refused {
		return preference{text: key + "=" + value, strictness: 2, refuses: purpose}
	}
	return preference{text: key + "=" + value, strictness: 1}
}
