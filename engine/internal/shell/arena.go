package shell

import "slices"

// arena hands out nodes that last until it is emptied.
type arena[T any] []T

func (a *arena[T]) add(node T) *T {
	a.reserve(1)
	*a = append(*a, node)
	return &(*a)[len(*a)-1]
}

func (a *arena[T]) addAll(nodes []T) []T {
	a.reserve(len(nodes))
	*a = append(*a, nodes...)
	return slices.Clip((*a)[len(*a)-len(nodes):])
}

// reserve starts a larger block when this one is full. Nodes already handed out stay where they are.
func (a *arena[T]) reserve(count int) {
	if cap(*a)-len(*a) < count {
		*a = make([]T, 0, 2*cap(*a)+count)
	}
}
