package shell

import (
	"path"
	"regexp"
	"strings"
	"sync"
)

func (r *reader) resolve(name string) string { return resolve(r.dir, name) }

// resolve cleans a path, and makes it absolute if the folder it is relative to is known.
func resolve(dir, name string) string {
	switch {
	case name == "" || name[0] == '/' || markOf(name[0])&^wildcards != 0:
	case name[0] == '~':
		// A home folder may lie directly under the root.
		if strings.Contains(name, "..") {
			name = "/" + name
		}
	case dir != "":
		name = dir + "/" + name
	}
	return path.Clean(name)
}

// isDescriptor reports whether a resolved path may name an open file of the process.
func isDescriptor(name string) bool {
	return strings.HasPrefix(name, "/proc/") || strings.HasPrefix(name, "/dev/") && name != "/dev/null" && name != "/dev/shm" && !strings.HasPrefix(name, "/dev/shm/")
}

// systemFiles returns a file glob for what lies in a resolved path, if that is the root or among the devices.
func systemFiles(name string) string {
	switch {
	case name == "/" || name == "/"+starWord:
		return "/" + starWord
	case name == "/dev" || strings.HasPrefix(name, deviceFolder) && isDescriptor(name):
		return deviceFolder + starWord
	}
	return ""
}

const deviceFolder = "/dev/"

var (
	// harmlessDevices lie under /dev but hold no data to destroy. One that ends in a slash is a folder.
	harmlessDevices = strings.Fields("null zero full random urandom stdin stdout stderr tty fd/ pts/ pty/ shm/ tcp/ udp/")
	diskPrefixes    = strings.Fields("sd hd vd xvd nvme mmcblk disk rdisk loop md dm-")
	// diskName ends at sdj, since sdk and sdl are words.
	diskName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^((s|h|v|xv)d[a-j]\d*|(nvme|mmcblk|r?disk|loop|md|dm-)\d\w*|mapper/[^./]+|disk/by-.+)$`)
	})
)

// deviceTraits says whether writing to a path writes to a device.
func (r *reader) deviceTraits(target string) traits {
	if spellsDisk(target) && !strings.HasPrefix(r.resolve(target), deviceFolder) {
		return mayWriteDevice
	}
	if r.dir == "" && !strings.Contains(target, "dev") && marksIn(target)&^outside == 0 {
		return 0
	}
	name := r.resolve(target)
	if strings.HasPrefix(name, "/proc/") {
		if _, rest, ok := strings.Cut(name, "/root/"); ok {
			name = "/" + rest
		}
	}
	// Steps up may lead to the root. After just one, dev is more often a sibling folder, unless it has a disk in it.
	below := name
	for strings.HasPrefix(below, "../") {
		below = below[len("../"):]
	}
	if device, ok := strings.CutPrefix(below, "dev/"); ok && below != name && (strings.HasPrefix(name, "../../") || diskName().MatchString(device)) {
		name = "/" + below
	}
	if device, ok := strings.CutPrefix(name, deviceFolder); ok {
		for _, harmless := range harmlessDevices {
			if device == strings.TrimSuffix(harmless, "/") || strings.HasSuffix(harmless, "/") && strings.HasPrefix(device, harmless) {
				return 0
			}
		}
		return writesDevice
	}
	head, tail, found := knownHead(name), knownTail(name), marksIn(name)
	if found == 0 || head != deviceFolder[:min(len(head), len(deviceFolder))] {
		return 0
	}
	if strings.HasPrefix(tail, "/dev/") && tail != "/dev/null" {
		return mayWriteDevice
	}
	if markOf(name[0])&outside != 0 && strings.HasPrefix(name[1:], "/") {
		return 0 // in a folder that the environment names
	}
	if found&runtimeMade != 0 || found&wildcards != 0 && head != "" {
		base := tail[strings.LastIndexByte(tail, '/')+1:]
		for _, prefix := range diskPrefixes {
			if base == "" || strings.HasPrefix(base, prefix) && !strings.Contains(base, ".") {
				return mayWriteDevice
			}
		}
	}
	return 0
}

// spellsDisk reports whether a name is that of a disk if its unknown parts are empty or slashes.
func spellsDisk(target string) bool {
	if marksIn(target)&(outside|runtimeMade) == 0 || target[0] != '/' && markOf(target[0]) == 0 || !strings.Contains(target, "v") {
		return false
	}
	name, ok := strings.CutPrefix(strings.Map(func(c rune) rune {
		if c == '/' || c < ' ' {
			return -1
		}
		return c
	}, target), "dev")
	return ok && diskName().MatchString(name)
}

// globsDisk reports whether a resolved path is that of a disk, with a file glob in the place of dev.
func globsDisk(name string) bool {
	if !strings.HasPrefix(name, "/") {
		return false
	}
	folder, disk, _ := strings.Cut(name[1:], "/")
	return fileGlobCovers(folder, "dev") && diskName().MatchString(disk)
}

// hidesDevice reports whether a computed name may be a device that the script has named.
func (r *reader) hidesDevice(target string) bool {
	found := marksIn(target)
	if spellsDisk(target) || found&wildcards != 0 && globsDisk(r.resolve(target)) {
		return true
	}
	if found&runtimeMade == 0 {
		return false
	}
	hasExtension := strings.Contains(knownTail(target), ".")
	mayBeWhole := found&(hasLost|hasSplit) != 0 || !hasExtension && strings.Trim(knownHead(target), "./") == ""
	if r.lostDevice && mayBeWhole || systemFiles(r.dir) == deviceFolder+starWord {
		return true
	}
	// What is lost before /dev may be nothing, or the way to the root.
	above, _, inDev := strings.Cut(target, deviceFolder)
	return inDev && !hasExtension && marksIn(above) == hasLost && strings.Trim(above, "./"+lostWord) == ""
}

// writesOperands notes a device among the files that a program writes: those
// operands that have the prefix, or only the last.
func writesOperands(prefix string, onlyLast bool) func(*reader, invocation) {
	return func(r *reader, in invocation) {
		for arg := in.scan(); arg.next(); {
			if arg.option != "" || onlyLast && len(arg.rest) > 0 && !strings.HasPrefix(arg.rest[0], "-") {
				continue
			}
			target, ok := strings.CutPrefix(arg.value, prefix)
			switch {
			case prefix != "" && (marksIn(arg.value)&hasSplit != 0 || !ok && mayBeFlag(arg.value)):
				r.addTraits(in.index, mayWriteDevice)
			case ok && prefix != "":
				r.addTraits(in.index, r.deviceTraits(target))
			case ok:
				// Copying to a computed name is everyday work, so only a device that the script names counts.
				r.addTraits(in.index, r.deviceTraits(target)&writesDevice)
				if r.hidesDevice(target) {
					r.addTraits(in.index, mayWriteDevice)
				}
			}
		}
	}
}
