package replay

import (
	"slices"
	"sync"
	"time"
)

// keptFor is how long a cache holds a value.
const keptFor = time.Minute

// cache keeps the few newest values for a short time. Several may have one key.
type cache[K comparable, V any] struct {
	capacity int

	mu      sync.Mutex
	entries []*cached[K, V]
}

type cached[K comparable, V any] struct {
	key    K
	value  V
	expiry *time.Timer
}

func (c *cache[K, V]) put(key K, value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.entries) == c.capacity {
		c.drop(c.entries[0])
	}
	entry := &cached[K, V]{key: key, value: value}
	entry.expiry = time.AfterFunc(keptFor, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.drop(entry)
	})
	c.entries = append(c.entries, entry)
}

// get shares a value, and take hands it over.
func (c *cache[K, V]) get(key K) (V, bool)  { return c.find(key, func(*cached[K, V]) {}) }
func (c *cache[K, V]) take(key K) (V, bool) { return c.find(key, c.drop) }

func (c *cache[K, V]) find(key K, then func(*cached[K, V])) (value V, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, entry := range c.entries {
		if entry.key == key {
			then(entry)
			return entry.value, true
		}
	}
	return value, false
}

func (c *cache[K, V]) drop(entry *cached[K, V]) {
	entry.expiry.Stop()
	c.entries = slices.DeleteFunc(c.entries, func(other *cached[K, V]) bool { return other == entry })
}
