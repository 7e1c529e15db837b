// Package minheap is container/heap with types.
package minheap

import "container/heap"

// Heap keeps its least item first.
type Heap[T any] struct{ items items[T] }

// New returns an empty heap with the given order.
func New[T any](compare func(a, b T) int) *Heap[T] { return &Heap[T]{items[T]{compare: compare}} }

// Len returns the number of items.
func (h *Heap[T]) Len() int { return h.items.Len() }

// Push adds an item.
func (h *Heap[T]) Push(item T) { heap.Push(&h.items, item) }

// First returns the least item.
func (h *Heap[T]) First() T { return h.items.all[0] }

// Settle moves the first item, which has changed, to its place, or else drops it.
func (h *Heap[T]) Settle(keep bool) {
	if keep {
		heap.Fix(&h.items, 0)
	} else {
		heap.Pop(&h.items)
	}
}

type items[T any] struct {
	all     []T
	compare func(a, b T) int
}

func (s *items[T]) Len() int           { return len(s.all) }
func (s *items[T]) Less(i, j int) bool { return s.compare(s.all[i], s.all[j]) < 0 }
func (s *items[T]) Swap(i, j int)      { s.all[i], s.all[j] = s.all[j], s.all[i] }
func (s *items[T]) Push(item any)      { s.all = append(s.all, item.(T)) }
func (s *items[T]) Pop() any {
	s.all = s.all[:len(s.all)-1]
	return nil
}
