package example

import (
	"slices"
	"strings"
)

const separators = "._-/:"

// Names returns names that a glob matches, the likeliest first.
func Names(glob string) []string {
	if !strings.Contains(glob, "*") {
		return []string{glob}
	}
	names := []string{strings.ReplaceAll(glob, "*", "example"), strings.ReplaceAll(glob, "*", "x")}
	bare := strings.ReplaceAll(glob, "*", "")
	switch {
	case bare == "":
		return names
	case strings.Trim(bare, separators) == bare && !strings.Contains(strings.Trim(glob, "*"), "*"):
		return slices.Insert(names, 0, bare)
	default:
		return append(names, bare)
	}
}

// Reads reports whether a tool's name says that it only reads.
func Reads(name string) bool {
	return HasWord(name, "get", "list", "read", "search", "find", "describe", "status", "view", "show", "lookup", "logs")
}

// IsSetting reports whether an argument's name says where a tool acts, for which tools tend to have a default.
func IsSetting(name string) bool {
	return HasWord(name, "env", "environment", "stage", "branch", "namespace", "cluster", "region", "database", "db", "profile", "workspace")
}

func writes(name string) bool {
	return HasWord(name, "delete", "remove", "drop", "destroy", "write", "create", "update", "send", "exec", "purge", "set")
}

// Crossing returns a glob for names that have the start of one glob and the end of another, as
// crm.delete has of crm.* and *.delete. There is none if no one would name a tool so: crm.get.delete.
func Crossing(first, second string) (glob string, ok bool) {
	head, _, _ := strings.Cut(first, "*")
	lead, tail, _ := strings.Cut(second, "*")
	if len(head) <= len(lead) || !strings.HasPrefix(head, lead) || tail == "" || !strings.Contains(separators, head[len(head)-1:]) {
		return "", false
	}
	tail = strings.TrimPrefix(tail, head[len(head)-1:])
	if strings.IndexAny(tail, separators) == 0 || Reads(head) && writes(tail) || writes(head) && Reads(tail) {
		return "", false
	}
	return head + tail, true
}
