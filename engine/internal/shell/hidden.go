package shell

import "strings"

// This file remembers what was in text that a mark has taken the place of.

// burials are what lies within such text, and could be cut out of it.
type burials uint8

const (
	buriedDash burials = 1 << iota
	buriedDisk
	// heldDisk: some variable has held the name of a disk.
	heldDisk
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
	if r.readingLimit == effectsOnly || !r.spendOn(texts) {
		return
	}
	for _, text := range texts {
		if r.mayHoldDisk(text) || mentionsDisk(text) || r.namesDevice(text) {
			r.loseDevice()
		}
	}
}

// mayHoldDisk reports whether an unknown part of a word may have the name of a disk in it.
func (r *reader) mayHoldDisk(word string) bool {
	return r.buried&buriedDisk != 0 && marksIn(word)&(hasLost|hasSplit) != 0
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
			for _, prefix := range diskPrefixes {
				if hasPrefixFold(name, prefix) && !hasPrefixFold(name, "sdk") {
					return true
				}
			}
		}
		text = text[1:]
	}
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}
