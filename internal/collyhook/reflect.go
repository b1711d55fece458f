package collyhook

import (
	"errors"
	"net/http"
	"reflect"

	"github.com/gocolly/colly/v2"
)

// Colly has setters for its client but no getter, and wrapping the user's
// transport needs one. This file holds all that reaches into a collector.

// clientSlot is the field that holds a collector's client. Clones share it.
type clientSlot = **http.Client

func clientSlotOf(c *colly.Collector) (clientSlot, error) {
	if c == nil {
		return nil, errors.New("extensions: the collector is nil")
	}
	backend := reflect.ValueOf(c).Elem().FieldByName("backend")
	if backend.Kind() == reflect.Pointer && backend.IsNil() {
		return nil, errors.New("extensions: the collector is not set up; make it with colly.NewCollector")
	}
	if backend.Kind() == reflect.Pointer && backend.Elem().Kind() == reflect.Struct {
		if field := backend.Elem().FieldByName("Client"); field.IsValid() && field.Type() == reflect.TypeFor[*http.Client]() {
			return clientSlot(field.Addr().UnsafePointer()), nil
		}
	}
	return nil, errors.New("extensions: this version of Colly does not keep its client in backend.Client; use Colly v2.3.0 or a newer collycrawl")
}

// hasLimitRules needs a collector that clientSlotOf accepts.
func hasLimitRules(c *colly.Collector) bool {
	rules := reflect.ValueOf(c).Elem().FieldByName("backend").Elem().FieldByName("LimitRules")
	return rules.Kind() == reflect.Slice && rules.Len() > 0
}

// rawField returns an unexported field of *owner, which can be set, or the zero Value if there is none.
func rawField[Owner any](owner *Owner, name string) reflect.Value {
	hidden := reflect.ValueOf(owner).Elem().FieldByName(name)
	if !hidden.IsValid() {
		return hidden
	}
	return reflect.NewAt(hidden.Type(), hidden.Addr().UnsafePointer()).Elem()
}

// field is rawField for a field of a known type. It returns nil if there is none.
func field[T, Owner any](owner *Owner, name string) *T {
	raw := rawField(owner, name)
	if !raw.IsValid() {
		return nil
	}
	typed, _ := reflect.TypeAssert[*T](raw.Addr())
	return typed
}

// hookInCallbacks finds the Hook of a collector whose transport and context have
// both been replaced. A second Hook would take its client, and the first one's rules.
func hookInCallbacks(c *colly.Collector) *Hook {
	callbacks := field[[]colly.ScrapedCallback](c, "scrapedCallbacks")
	if callbacks == nil {
		return nil
	}
	answer := colly.NewContext()
	for _, callback := range *callbacks {
		if sameMethod(callback, (*Hook)(nil).scraped) {
			callback(&colly.Response{Ctx: answer})
		}
	}
	h, _ := answer.GetAny(shellMark).(*Hook)
	return h
}

// sameMethod reports whether two functions are one method, whatever their receivers.
func sameMethod[Func any](a, b Func) bool {
	return reflect.ValueOf(a).Pointer() == reflect.ValueOf(b).Pointer()
}
