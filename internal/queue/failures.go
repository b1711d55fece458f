package queue

import (
	"cmp"
	"fmt"
	"iter"
	"strconv"
	"sync"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/sharedstore"
	"github.com/collycrawl/collycrawl/progress"
)

// failures are the jobs that a queue has given up on. A shared store keeps its own.
type failures struct {
	mu   sync.Mutex
	list []failure
}

type failure struct {
	frontier.Result
	// stored is set if the store still has it as a job, for the next process to try.
	stored bool
}

func (f *failures) add(r frontier.Result, stored bool) {
	if r.Outcome == progress.Failed {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.list = append(f.list, failure{r, stored})
	}
}

func keyName(key frontier.Key) string { return fmt.Sprintf("%016x", uint64(key)) }

// Failed lists the jobs that have failed and do not wait for another try.
func (q *Queue) Failed() iter.Seq2[frontier.Result, error] {
	if q.fleet != nil {
		return q.fleet.store.Failed()
	}
	return func(yield func(frontier.Result, error) bool) {
		q.failures.mu.Lock()
		list := q.failures.list
		q.failures.mu.Unlock()
		for _, f := range list {
			if !yield(f.Result, nil) {
				return
			}
		}
	}
}

// RetryFailed queues those jobs again.
func (q *Queue) RetryFailed() error {
	if q.fleet != nil {
		return q.fleet.store.RetryFailed()
	}
	q.failures.mu.Lock()
	list := q.failures.list
	q.failures.list = nil
	q.failures.mu.Unlock()
	for _, f := range list {
		job := sharedstore.Reopened(f.Job)
		// The new job comes first, so that a kill in between loses nothing. A store cannot take
		// a result back, so the note tells a restart to pass over it.
		err := q.store.Add(job)
		if f.stored && err == nil {
			err = q.store.Finish(f.Result)
		}
		if err := cmp.Or(err, q.store.PutNote(topicReopened, keyName(job.Key), []byte(strconv.Itoa(job.Reopened)))); err != nil {
			return q.Fail(err)
		}
		if f.Requested {
			q.scheduler.CountTowardCap(job.Host, -1)
		}
		q.crawl.Tracker.Reopen(job.Host, f.Outcome, f.Reason)
		q.scheduler.Added(job.Host, job.Lane, 1)
	}
	return q.Sync()
}
