package shell

import (
	"slices"
	"strings"
)

// This file remembers what was in text that a mark has taken the place of.

// burials are what may lie in text that is not followed.
type burials uint8

const (
	// buriedDash and buriedDisk: an operator could cut a flag, or the name of a disk, out of a summary.
	buriedDash burials = 1 << iota
	buriedDisk
	// heldDisk: some variable has held the name of a disk.
	heldDisk
	// matchedDisk: BASH_REMATCH may hold one.
	matchedDisk
	// lastDisk: $_ may hold one.
	lastDisk
)

// summary is summarize, and remembers whether a device is among the words that it hides.
func (r *reader) summary(values ...string) string {
	for _, value := range values {
		if r.bury(value); !r.lostDevice && r.namesDevice(value) {
			r.loseDevice()
		}
	}
	return summarize(values...)
}

func (r *reader) loseDevice() {
	if !r.lostDevice {
		r.lostDevice = true
		r.learned++
	}
}

func (r *reader) bury(text string) {
	if strings.Contains(text, "-") {
		r.remember(buriedDash)
	}
	if r.buried&buriedDisk == 0 && mentionsDisk(text) {
		r.remember(buriedDisk)
	}
}

func (r *reader) remember(b burials) {
	if r.buried&b == 0 {
		r.buried |= b
		r.learned++
	}
}

// loseSight notes texts of which any part may go on as a computed name.
func (r *reader) loseSight(texts ...string) {
	if r.readingLimit != effectsOnly {
		r.noteDevices(texts)
	}
}

func (r *reader) noteDevices(texts []string) {
	if r.lostDevice || !r.spendOn(texts) {
		return
	}
	for _, text := range texts {
		if r.mayHoldDisk(text) || mentionsDisk(text) || r.namesDevice(text) {
			r.loseDevice()
		}
	}
}

// noteWords looks for devices among the words of a command that may come back: as $_, or as output that the script reads.
func (r *reader) noteWords(c *command) {
	if len(c.args) > 0 && r.buried&lastDisk == 0 && mentionsDisk(c.args[len(c.args)-1]) {
		r.remember(lastDisk)
	}
	if (r.captured || r.forks > 0) && (c.name == "echo" || c.name == "printf") || r.captured && inList("dirname realpath readlink expr sed awk", c.name) {
		r.noteDevices(c.args)
	}
}

// noteMatched looks at the texts on the left of =~.
func (r *reader) noteMatched(texts []string) {
	if slices.ContainsFunc(texts, mentionsDisk) {
		r.remember(matchedDisk)
	}
}

// mayHoldDisk reports whether an unknown part of a word may have the name of a disk in it.
func (r *reader) mayHoldDisk(word string) bool {
	return r.buried&buriedDisk != 0 && marksIn(word)&runtimeMade != 0
}

// mayExposeDevice notes whether an edit of a word could make a device's name that its plain result does not show.
func (r *reader) mayExposeDevice(word, plain, replacement string) bool {
	exposes := r.mayHoldDisk(word) || (mentionsDisk(plain) || r.namesDevice(replacement)) && !r.namesDevice(plain)
	if exposes && r.readingLimit != effectsOnly {
		r.loseDevice()
	}
	return exposes
}

func (r *reader) namesDevice(list string) bool {
	if !strings.Contains(list, "dev") {
		return false
	}
	for word := range strings.FieldsFuncSeq(list, func(c rune) bool { return c == markNext || c == ' ' || c == '\t' || c == '\n' }) {
		if strings.Contains(word, "dev") && (r.resolve(word) == "/dev" || r.deviceTraits(word)&writesDevice != 0) {
			return true
		}
	}
	return false
}

// mentionsDisk reports whether text has /dev/ and the start of a disk's name anywhere in it, in any case.
func mentionsDisk(text string) bool {
	for {
		slash := strings.IndexByte(text, '/')
		if slash < 0 {
			return false
		}
		if text = text[slash:]; hasPrefixFold(text, deviceFolder) {
			name := text[len(deviceFolder):]
			starts := func(prefix string) bool { return hasPrefixFold(name, prefix) }
			if starts("mapper/") || slices.ContainsFunc(diskPrefixes, starts) && !starts("sdk") {
				return true
			}
		}
		text = text[1:]
	}
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}
