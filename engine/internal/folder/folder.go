// Package folder says whether a path lies in a folder, from its text alone.
package folder

import (
	"cmp"
	"errors"
	"net/url"
	"path"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Why text has no one reading. These never quote it.
const (
	expands   = "it is a path that begins with ~ or a variable, which the tool may expand"
	control   = "it is a path with a control character"
	tooLong   = "it is a path of over 32 KiB"
	notLocal  = "it is a URL or a network path, not a local path"
	ambiguous = "it is a path that two tools could read differently"
	escapes   = "it is a relative path that leaves the working folder, and may come back in"
	otherCase = "it is a path that differs from a listed folder only in letter case or Unicode form"
)

// maxPathBytes is about the most that any system takes.
const maxPathBytes = 32 << 10

type kind uint8

const (
	absolute kind = iota
	relative
	drive
)

var noneOfKind = [...]string{
	absolute: "it is an absolute path, and the rule lists no absolute folder",
	relative: "it is a relative path, and the rule lists no relative folder",
	drive:    "it is a Windows path, and the rule lists no folder on a drive",
}

// Set is the folders that a rule lists. The zero value is empty.
type Set struct {
	folders [len(noneOfKind)][]string
}

// Add adds an absolute, relative or Windows folder.
// An error says what to write instead.
func (s *Set) Add(text string) error {
	k, folder, doubt := clean(text)
	switch {
	case text == "":
		return errors.New(`write "." for the working folder`)
	case strings.Contains(text, "*"):
		return errors.New("leave out the wildcard, since all below a folder is covered")
	case doubt == expands:
		return errors.New("~ and variables are not expanded, so write the path in full")
	case doubt != "" || k != drive && strings.Contains(text, `\`):
		return errors.New(`write a plain path such as /srv/app, src or C:\work`)
	}
	s.folders[k] = append(s.folders[k], folder)
	return nil
}

// Match reports whether a path or file: URL is one of the folders or lies below
// one. With a doubt, the answer means nothing. With a dispute, a tool or file
// system that reads the path otherwise would give the other answer.
func (s *Set) Match(text string) (found bool, doubt, dispute string) {
	if len(text) > maxPathBytes {
		return false, tooLong, ""
	}
	var buffer [4]string
	readings := append(buffer[:0], text)
	trimmed := strings.TrimSpace(text)
	switch {
	case len(trimmed) >= len("file:") && strings.EqualFold(trimmed[:len("file:")], "file:"):
		if readings, doubt = readFileURL(trimmed[len("file:"):]); doubt != "" {
			return false, doubt, ""
		}
	case trimmed != text:
		readings = append(readings, trimmed)
	}
	// Some tools decode a path, and on Windows a backslash is a slash.
	for _, reading := range readings {
		if decoded, err := url.PathUnescape(reading); err == nil && decoded != reading {
			readings = append(readings, decoded)
		}
	}
	for _, reading := range readings {
		if strings.Contains(reading, `\`) {
			readings = append(readings, strings.ReplaceAll(reading, `\`, "/"))
		}
	}
	found, doubt, dispute = s.has(readings[0])
	for _, reading := range readings[1:] {
		if other, otherDoubt, otherDispute := s.has(reading); other != found || otherDoubt != "" || otherDispute != "" {
			dispute = cmp.Or(dispute, ambiguous)
		}
	}
	return found, doubt, dispute
}

// readFileURL returns the paths that tools take from what follows "file:".
func readFileURL(rest string) (readings []string, doubt string) {
	if after, ok := strings.CutPrefix(rest, "//"); ok {
		host, _, _ := strings.Cut(after, "/")
		if host != "" && !strings.EqualFold(host, "localhost") {
			return nil, notLocal
		}
		rest = after[len(host):]
	}
	if !strings.HasPrefix(rest, "/") {
		return nil, ambiguous
	}
	cut := rest
	if i := strings.IndexAny(rest, "?#"); i >= 0 {
		cut = rest[:i]
	}
	// A browser cleans before it decodes, and a careless tool keeps the query.
	for _, encoded := range []string{cut, path.Clean(cut), rest} {
		decoded, err := url.PathUnescape(encoded)
		if err != nil {
			return nil, ambiguous
		}
		if hasDrive(decoded[1:]) {
			decoded = decoded[1:]
		}
		readings = append(readings, decoded)
	}
	return readings, ""
}

func (s *Set) has(text string) (found bool, doubt, dispute string) {
	k, name, doubt := clean(text)
	if doubt != "" {
		return false, doubt, ""
	}
	if len(s.folders[k]) == 0 {
		return false, noneOfKind[k], ""
	}
	for _, folder := range s.folders[k] {
		if isUnder(name, folder) {
			return true, "", ""
		}
	}
	name = foldFully(name)
	for _, folder := range s.folders[k] {
		if folder = foldFully(folder); isUnder(name, folder) {
			return false, "", otherCase
		} else if climbs(name) && mayReturn(name, folder) {
			return false, "", escapes
		}
	}
	return false, "", ""
}

// mayReturn reports whether a path that climbs out lies in the folder for some
// working folder: ../app/src is src, from app.
func mayReturn(name, folder string) bool {
	levels := 0
	for ; climbs(name); levels++ {
		_, name, _ = strings.Cut(name, "/")
	}
	for ; levels >= 0; levels-- {
		if climbs(folder) || isUnder(name, folder) {
			return true
		}
		_, name, _ = strings.Cut(name, "/")
	}
	return false
}

// clean returns the shortest form of a path, which on a drive is in lower case.
func clean(text string) (kind, string, string) {
	first, _, _ := strings.Cut(text, "/")
	switch {
	case strings.ContainsFunc(text, unicode.IsControl):
		return 0, "", control
	case strings.HasPrefix(text, "/"):
		return absolute, path.Clean(text), ""
	case hasDrive(text):
		name, doubt := cleanWindows(text[2:])
		return drive, fold(text[:2] + name), doubt
	case strings.HasPrefix(text, "~"), strings.HasPrefix(text, "$"), len(first) > 2 && first[0] == '%' && first[len(first)-1] == '%':
		return 0, "", expands
	case strings.HasPrefix(text, `\`), strings.HasSuffix(first, ":"):
		return 0, "", notLocal
	}
	return relative, path.Clean(text), ""
}

// cleanWindows refuses what Windows reads as another name: a final dot or
// space, a stream, a short name, and a path from the drive's working folder.
func cleanWindows(text string) (string, string) {
	text = strings.ReplaceAll(text, `\`, "/")
	if !strings.HasPrefix(text, "/") {
		return "", ambiguous
	}
	for part := range strings.SplitSeq(text, "/") {
		_, suffix, _ := strings.Cut(part, "~")
		short := suffix != "" && suffix[0]-'0' < 10
		if part != "." && part != ".." && (short || strings.TrimRight(part, ". ") != part || strings.Contains(part, ":")) {
			return "", ambiguous
		}
	}
	return path.Clean(text), ""
}

func hasDrive(text string) bool { return len(text) >= 2 && text[1] == ':' && (text[0]|0x20)-'a' < 26 }

// isUnder compares clean paths of one kind.
func isUnder(name, folder string) bool {
	if folder == "." || path.Base(folder) == ".." {
		for climbs(name) && climbs(folder) {
			name, folder = name[min(3, len(name)):], folder[min(3, len(folder)):]
		}
		return !climbs(name)
	}
	rest, ok := strings.CutPrefix(name, folder)
	return ok && (rest == "" || rest[0] == '/' || strings.HasSuffix(folder, "/"))
}

func climbs(name string) bool { return name == ".." || strings.HasPrefix(name, "../") }

// fold makes equal what the usual file systems of macOS and Windows hold equal.
func fold(name string) string { return strings.ToLower(norm.NFC.String(name)) }

// foldFully also joins what only macOS does: ſ and s, ß and ss, a ligature and its letters.
func foldFully(name string) string {
	return strings.ReplaceAll(strings.ToLower(norm.NFKC.String(name)), "ß", "ss")
}
