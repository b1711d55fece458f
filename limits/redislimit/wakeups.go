package redislimit

import (
	"context"
	"crypto/rand"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// A Store that is unused for this long stops listening, so that one which is
// never closed leaves no goroutine behind.
const listenFor = 30 * time.Second

// wakeups is a Store's channel. Its members are named "id.number", and a message
// is a member's number, a space and a record's name.
type wakeups struct {
	client redis.UniversalClient
	prefix string
	id     string
	closed chan struct{}

	mu        sync.Mutex
	members   map[string]func(name string)
	listening bool
	used      time.Time
}

func newWakeups(client redis.UniversalClient, prefix string) *wakeups {
	return &wakeups{
		client: client, prefix: prefix + "wake:", id: rand.Text()[:12],
		closed: make(chan struct{}), members: map[string]func(string){},
	}
}

func (w *wakeups) join(wake func(name string)) (member string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	number := strconv.Itoa(len(w.members))
	w.members[number] = wake
	return w.id + "." + number
}

// address returns what to publish, and where, to wake any Store's member.
func (w *wakeups) address(member, name string) (channel, message string) {
	id, number, ok := strings.Cut(member, ".")
	if !ok {
		return "", ""
	}
	return w.prefix + id, number + " " + name
}

// start subscribes, and waits until Redis has agreed.
func (w *wakeups) start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	subscription := w.client.Subscribe(ctx, w.prefix+w.id)
	if _, err := subscription.ReceiveTimeout(ctx, callTimeout); err != nil {
		_ = subscription.Close()
		return err
	}
	w.listening, w.used = true, time.Now()
	go w.listen(subscription)
	return nil
}

func (w *wakeups) keepListening() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.used = time.Now()
	if !w.listening {
		w.listening = true
		go func() { w.listen(w.client.Subscribe(context.Background(), w.prefix+w.id)) }()
	}
}

// listen leaves reconnecting to go-redis.
func (w *wakeups) listen(subscription *redis.PubSub) {
	messages := subscription.Channel()
	defer func() {
		_ = subscription.Close()
		for range messages { // draining frees go-redis' reader
		}
	}()
	check := time.NewTicker(listenFor)
	defer check.Stop()
	for {
		select {
		case message, open := <-messages:
			if !open {
				return
			}
			w.deliver(message.Payload)
		case <-check.C:
			if w.stopIfIdle() {
				return
			}
		case <-w.closed:
			return
		}
	}
}

func (w *wakeups) deliver(message string) {
	number, name, _ := strings.Cut(message, " ")
	w.mu.Lock()
	wake := w.members[number]
	w.mu.Unlock()
	if wake != nil {
		wake(name)
	}
}

func (w *wakeups) stopIfIdle() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.listening = time.Since(w.used) < listenFor
	return !w.listening
}

func (w *wakeups) close() { close(w.closed) }
