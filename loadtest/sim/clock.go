package main

import (
	"container/heap"
	"time"
)

// epoch is when every simulation begins.
var epoch = time.Date(2027, time.January, 15, 8, 0, 0, 0, time.UTC)

// clock is virtual time, and what is going to happen. Events of one instant keep their order.
type clock struct {
	elapsed time.Duration
	agenda  agenda
	planned int
}

func (c *clock) now() time.Time { return epoch.Add(c.elapsed) }

func (c *clock) after(delay time.Duration, do func()) {
	c.planned++
	heap.Push(&c.agenda, &event{c.elapsed + max(delay, 0), c.planned, do})
}

// step moves time on to the next event, and lets that happen.
func (c *clock) step() {
	next := heap.Pop(&c.agenda).(*event)
	c.elapsed = next.at
	next.do()
}

type event struct {
	at    time.Duration
	order int
	do    func()
}

type agenda []*event

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(e any)   { *a = append(*a, e.(*event)) }

func (a agenda) Less(i, j int) bool {
	return a[i].at < a[j].at || a[i].at == a[j].at && a[i].order < a[j].order
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
