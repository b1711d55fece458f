package limits

import (
	"runtime"
	"testing"
	"time"
	"weak"
)

func TestADroppedLimiterIsFreedWhileItRemembersHosts(t *testing.T) {
	l := New()
	l.SetCrawlDelay("delayed.example.com", time.Second)
	l.Restore(HostStatus{Host: "held.example.com", HoldUntil: time.Now().Add(time.Minute)})
	limiter, host := weak.Make(l), weak.Make(l.hosts.add("delayed.example.com"))
	runtime.GC()
	if limiter.Value() != nil || host.Value() != nil {
		t.Error("something keeps the Limiter or its hosts alive")
	}
}
