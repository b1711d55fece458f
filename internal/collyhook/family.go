package collyhook

import (
	"errors"
	"reflect"
	"slices"
	"sync"

	"github.com/gocolly/colly/v2"
)

// family is a collector and its clones, which share one client.
//
// A plain clone has none of our callbacks, and may replace the client's transport or
// timeout at any time. But the family also shares its LimitRules, and Colly tries each
// rule's pattern just before it uses the client. So the family poses as the pattern of
// a first rule: it never matches, and takes the client back whenever it is asked.
type family struct {
	hook *Hook
	slot clientSlot
}

// Match implements glob.Glob.
func (f *family) Match(host string) bool {
	f.hook.bind(f.slot).hook.watchPlainClone(host)
	return false
}

var errNoLimitRules = errors.New("extensions: this version of Colly matches its LimitRules in another way; use Colly v2.3.0 or a newer collycrawl")

// limitRules are the rules of a collector's family, and their lock.
type limitRules struct {
	*sync.RWMutex
	all *[]*colly.LimitRule
}

// limitRulesOf needs a collector that clientSlotOf accepts.
func limitRulesOf(c *colly.Collector) (limitRules, error) {
	backend := reflect.ValueOf(c).Elem().FieldByName("backend").Elem()
	lock, all := typed[*sync.RWMutex](exposed(backend, "lock")), typed[[]*colly.LimitRule](exposed(backend, "LimitRules"))
	if pattern := patternOf(&colly.LimitRule{}); lock == nil || all == nil || !pattern.IsValid() || !reflect.TypeFor[*family]().AssignableTo(pattern.Type()) {
		return limitRules{}, errNoLimitRules
	}
	return limitRules{*lock, all}, nil
}

func patternOf(rule *colly.LimitRule) reflect.Value { return rawField(rule, "compiledGlob") }

// family returns nil if no collector with these rules was attached.
func (r limitRules) family() *family {
	r.RLock()
	defer r.RUnlock()
	if len(*r.all) == 0 {
		return nil
	}
	return familyIn((*r.all)[0])
}

func familyIn(rule *colly.LimitRule) *family {
	f, _ := reflect.TypeAssert[*family](patternOf(rule))
	return f
}

// adopt makes f the first rule, since Colly tries none after one that matches.
func (r limitRules) adopt(f *family) {
	rule := &colly.LimitRule{}
	patternOf(rule).Set(reflect.ValueOf(f))
	r.Lock()
	defer r.Unlock()
	others := slices.DeleteFunc(slices.Clone(*r.all), func(old *colly.LimitRule) bool { return familyIn(old) != nil })
	*r.all = slices.Insert(others, 0, rule)
}

// hasUsersOwn needs rules that were adopted.
func (r limitRules) hasUsersOwn() bool {
	r.RLock()
	defer r.RUnlock()
	return len(*r.all) > 1
}
