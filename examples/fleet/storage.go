package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/gocolly/colly/v2/storage"
	"github.com/redis/go-redis/v9"
)

// visitedSet is Colly's storage with the visited set in Redis. Cookies stay in the process.
type visitedSet struct {
	storage.InMemoryStorage
	client *redis.Client
	key    string
}

func (v *visitedSet) IsVisited(id uint64) (bool, error) {
	return v.client.SIsMember(context.Background(), v.key, id).Result()
}

// Visited settles who reads a page, since IsVisited may have told two workers no.
// Colly drops the request of the one that gets the error.
func (v *visitedSet) Visited(id uint64) error {
	added, err := v.client.SAdd(context.Background(), v.key, id).Result()
	if err == nil && added == 0 {
		return errors.New("another worker has the page")
	}
	return err
}

// The others stop waiting for a worker that has taken no page for this long. If
// it is alive, it reads what it finds itself.
const busyFor = time.Minute

// sharedQueue is the storage of Colly's queue in Redis. It also keeps the set
// of workers that hold a page, each until it rests or busyFor has passed.
type sharedQueue struct {
	client             *redis.Client
	list, busy, worker string
}

func newSharedQueue(client *redis.Client, name string) *sharedQueue {
	return &sharedQueue{client: client, list: name + ":queue", busy: name + ":busy", worker: rand.Text()}
}

func (q *sharedQueue) Init() error { return nil }

func (q *sharedQueue) AddRequest(request []byte) error {
	return q.client.RPush(context.Background(), q.list, request).Err()
}

func (q *sharedQueue) QueueSize() (int, error) {
	size, err := q.client.LLen(context.Background(), q.list).Result()
	return int(size), err
}

// GetRequest fails if another worker took the last request, and Colly then looks again.
func (q *sharedQueue) GetRequest() ([]byte, error) {
	ctx := context.Background()
	until := redis.Z{Member: q.worker, Score: float64(time.Now().Add(busyFor).Unix())}
	if err := q.client.ZAdd(ctx, q.busy, until).Err(); err != nil {
		return nil, err
	}
	return q.client.LPop(ctx, q.list).Bytes()
}

// rest notes that this worker holds no page, and reports whether the crawl is over.
func (q *sharedQueue) rest(ctx context.Context) (done bool, err error) {
	tx := q.client.TxPipeline()
	tx.ZRem(ctx, q.busy, q.worker)
	busy := tx.ZCount(ctx, q.busy, fmt.Sprint(time.Now().Unix()), "+inf")
	queued := tx.LLen(ctx, q.list)
	if _, err := tx.Exec(ctx); err != nil {
		return false, err
	}
	return busy.Val() == 0 && queued.Val() == 0, nil
}
