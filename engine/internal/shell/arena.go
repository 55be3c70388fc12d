package shell

import "slices"

// maxBlock is the number of nodes past which an arena's blocks stop doubling.
const maxBlock = 256

// arena hands out nodes that last until it is reset.
type arena[T any] struct {
	// block is the last of the first used blocks.
	block  []T
	blocks [][]T
	used   int
}

func (a *arena[T]) add(node T) *T {
	a.reserve(1)
	a.block = append(a.block, node)
	return &a.block[len(a.block)-1]
}

func (a *arena[T]) addAll(nodes []T) []T {
	a.reserve(len(nodes))
	a.block = append(a.block, nodes...)
	return slices.Clip(a.block[len(a.block)-len(nodes):])
}

func (a *arena[T]) reserve(count int) {
	if cap(a.block)-len(a.block) < count {
		a.nextBlock(count)
	}
}

func (a *arena[T]) nextBlock(count int) {
	if a.used == len(a.blocks) {
		a.blocks = append(a.blocks, nil)
	}
	if cap(a.blocks[a.used]) < count {
		a.blocks[a.used] = make([]T, 0, min(2*cap(a.block), maxBlock)+count)
	}
	a.block = a.blocks[a.used]
	a.used++
}

// reset takes back every node, and keeps the blocks.
func (a *arena[T]) reset() {
	if a.used > 1 {
		a.block, a.used = a.blocks[0], 1
	}
	a.block = a.block[:0]
}

// push is append that doubles a long list too, so that growing it copies less.
func push[T any](list []T, item T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, len(list)+1)
	}
	return append(list, item)
}
