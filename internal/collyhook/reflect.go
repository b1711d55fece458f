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

// exposed returns a field of a struct, which can be set even if it is unexported, or the zero Value if there is none.
func exposed(owner reflect.Value, name string) reflect.Value {
	hidden := owner.FieldByName(name)
	if !hidden.IsValid() {
		return hidden
	}
	return reflect.NewAt(hidden.Type(), hidden.Addr().UnsafePointer()).Elem()
}

// typed returns a pointer to an exposed field, or nil if there is none of that type.
func typed[T any](raw reflect.Value) *T {
	if !raw.IsValid() {
		return nil
	}
	pointer, _ := reflect.TypeAssert[*T](raw.Addr())
	return pointer
}

// rawField is exposed for a field of *owner.
func rawField[Owner any](owner *Owner, name string) reflect.Value {
	return exposed(reflect.ValueOf(owner).Elem(), name)
}

// field is rawField for a field of a known type. It returns nil if there is none.
func field[T, Owner any](owner *Owner, name string) *T { return typed[T](rawField(owner, name)) }

// sameMethod reports whether two functions are one method, whatever their receivers.
func sameMethod[Func any](a, b Func) bool {
	return reflect.ValueOf(a).Pointer() == reflect.ValueOf(b).Pointer()
}

// callbackCount counts c's callbacks of one kind, ours included. Like Colly's own use of them, it takes no lock.
func callbackCount(c *colly.Collector, name string) int {
	if callbacks := rawField(c, name); callbacks.Kind() == reflect.Slice {
		return callbacks.Len()
	}
	return 0
}
