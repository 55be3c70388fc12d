package folder

import "slices"

// Includes reports whether each folder of other lies within one folder of s.
func (s *Set) Includes(other *Set) bool {
	for k, folders := range other.folders {
		for _, inner := range folders {
			within := func(outer string) bool {
				return inner == outer || !climbs(inner) && !climbs(outer) && isUnder(inner, outer)
			}
			if !slices.ContainsFunc(s.folders[k], within) {
				return false
			}
		}
	}
	return true
}
