// Package redislimit shares each host's pace between processes, through Redis.
//
//	store, err := redislimit.Open(ctx, "redis://localhost:6379")
//	if err != nil {
//		return err
//	}
//	defer store.Close()
//	limiter := limits.New(limits.WithStore(store))
//
// With Colly, pass the store to extensions.WithSharedPace. If Redis is lost, each
// process warns once, sends at most one request a second to a host, and rejoins
// when Redis is back.
//
// go-redis prints connection failures to standard error through a logger of its
// own, which is global and which this package leaves alone. To silence it, call
// Disable in github.com/redis/go-redis/v9/logging.
//
// The machines' clocks need not agree, but a jump of Redis' own moves every wait.
//
// # When Redis is lost
//
// An error, a call unanswered for 2 s or a damaged record is an outage. Each process
// keeps the holds and slow paces that it knows, and sends nothing for 1.5 s while the
// others notice too. It then sends at its own moment in a cycle: the host's interval
// plus 25 ms, times the number of processes rounded up to a power of two, and at
// least 1 s. At rate 10, eight processes each send once a second, and a hundred each
// send every 16 s. When Redis is back, or is found to have lost its records, the
// process writes back what it knows and waits 3 s for the others.
//
// Without Redis the processes cannot tell each other anything, so:
//
//   - A refusal holds only the process that sees it, and the limit on requests in
//     flight counts only a process's own.
//   - If only some processes reach Redis, the site gets the shared pace plus what the
//     others send alone.
//   - A process that starts or wakes within 3 s of Redis' return may overlap with the
//     others, or miss a hold that is not yet written back.
//   - Two requests can come close together if the processes disagree on a cycle of
//     over 1 s, because one has just joined or only some know of a slower pace. The
//     same can happen to a process that had been idle for a minute.
package redislimit
