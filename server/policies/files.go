package policies

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/engine"
)

// List returns the policy files that a path names: itself, or for a folder the
// .json, .yaml and .yml files directly in it, less hidden files and editors' leftovers.
func List(path string) (files []string, isFolder bool, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, false, fileError(path, err)
	}
	if !info.IsDir() {
		return []string{filepath.Clean(path)}, false, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, true, fileError(path, err)
	}
	for _, entry := range entries {
		name := entry.Name()
		isFile := entry.Type().IsRegular() || entry.Type() == os.ModeSymlink
		if HasExtension(name) && isFile && !strings.ContainsAny(name[:1], ".#~") {
			files = append(files, filepath.Join(path, name))
		}
	}
	return files, true, nil
}

// HasExtension reports whether a name ends as that of a policy file does.
func HasExtension(name string) bool {
	return slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(name)))
}

// LoadFile compiles one policy file. If the policy is invalid, the error is an engine.Problems.
func LoadFile(path string) (*engine.Policy, error) {
	text, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	return compile(path, text)
}

// compile mends a path that is not UTF-8: it may become the policy's name, which goes into replies and metrics.
func compile(path string, text []byte) (*engine.Policy, error) {
	return engine.Load(strings.ToValidUTF8(path, "\uFFFD"), text)
}

// ReadFile returns the text of a policy file. It stops one byte past the engine's limit, which is enough for it to refuse the file.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fileError(path, err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, engine.MaxPolicyBytes+1))
	if err != nil {
		return nil, fileError(path, err)
	}
	return text, nil
}

// fileError names the file and the cause, without the system call.
func fileError(path string, err error) error {
	if pathError, ok := errors.AsType[*os.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// NameClashError says that two files hold policies of one name.
type NameClashError struct{ Name, First, Second string }

func (e *NameClashError) Error() string {
	return fmt.Sprintf("%s and %s both hold a policy named %q: give one of them another name", e.First, e.Second, e.Name)
}

// Messages splits an error of this package into one message for each mistake.
func Messages(err error) []string {
	var messages []string
	switch err := err.(type) { //nolint:errorlint // It takes one level apart at a time.
	case engine.Problems:
		for _, problem := range err {
			messages = append(messages, problem.String())
		}
	case interface{ Unwrap() []error }:
		for _, part := range err.Unwrap() {
			messages = append(messages, Messages(part)...)
		}
	default:
		messages = []string{err.Error()}
	}
	return messages
}
