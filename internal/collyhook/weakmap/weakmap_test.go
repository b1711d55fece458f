package weakmap_test

import (
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/collycrawl/collycrawl/internal/collyhook/weakmap"
)

type object [64]byte

func TestKeysAreToldApartByIdentity(t *testing.T) {
	var m weakmap.Map[object, int]
	a, b := new(object), new(object)
	if !m.Put(a, 1) || m.Put(a, 2) {
		t.Error("only the first Put should add the key")
	}
	if got, ok := m.Get(a); got != 2 || !ok {
		t.Errorf("got %d, %v", got, ok)
	}
	if _, ok := m.Get(b); ok {
		t.Error("an equal object was taken for the key")
	}
}

func TestAValueGoesWithItsKey(t *testing.T) {
	m := new(weakmap.Map[object, *object])
	value := new(object)
	watched := weak.Make(value)
	m.Put(new(object), value)
	for deadline := time.Now().Add(30 * time.Second); watched.Value() != nil; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatal("the value is still held")
		}
		time.Sleep(time.Millisecond)
	}
	runtime.KeepAlive(m)
}
