package sitescript

import (
	"context"
	"sync"
)

// Pool runs tasks in the background, each once for as long as it is wanted. Its owner says what is wanted
// and logs the results, so a task whose result was lost in a crash runs again.
type Pool[K comparable, R any] struct {
	size int
	news chan<- struct{}

	mu    sync.Mutex
	tasks map[K]*task[R]
}

type task[R any] struct {
	cancel          context.CancelFunc
	result          R
	ended, unwanted bool
}

// NewPool returns a pool for so many tasks, which says on news when one has ended. That channel needs a buffer.
func NewPool[K comparable, R any](size int, news chan<- struct{}) *Pool[K, R] {
	return &Pool[K, R]{size: size, news: news, tasks: map[K]*task[R]{}}
}

// Start runs what prepare returns, unless the pool is full or has a task with that key.
func (p *Pool[K, R]) Start(ctx context.Context, key K, prepare func() func(context.Context) R) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tasks[key] != nil || len(p.tasks) >= p.size {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	t, run := &task[R]{cancel: cancel}, prepare()
	p.tasks[key] = t
	go func() {
		defer cancel()
		result := run(ctx)
		p.mu.Lock()
		// What was cut short says nothing about the script.
		t.result, t.ended, t.unwanted = result, true, ctx.Err() != nil
		p.mu.Unlock()
		select {
		case p.news <- struct{}{}:
		default:
		}
	}()
}

// Has reports whether any task's key passes a test, also of those that are still being stopped.
func (p *Pool[K, R]) Has(test func(K) bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key := range p.tasks {
		if test(key) {
			return true
		}
	}
	return false
}

// Sweep stops and forgets the tasks that are no longer wanted, and returns the results of those that are and have ended.
func (p *Pool[K, R]) Sweep(wanted func(K) bool) (results []R) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, t := range p.tasks {
		if !wanted(key) {
			t.unwanted = true
			t.cancel()
		}
		if t.ended && t.unwanted {
			delete(p.tasks, key)
		} else if t.ended {
			results = append(results, t.result)
		}
	}
	return results
}
