package servertest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/toolgate/toolgate/internal/testenv"
)

// builds maps a program's folder to the func() (string, error) that builds it once.
var builds sync.Map

// Binary returns the path of toolgate, built from the sources as they are now.
func Binary(tb testing.TB) string {
	tb.Helper()
	return Build(tb, "cmd/toolgate")
}

// Build returns the path of the program in a folder of the repository. The test
// processes of all packages share the file, so it is linked once for each change.
func Build(tb testing.TB, folder string) string {
	tb.Helper()
	root := testenv.Repo(tb, ".")
	once, _ := builds.LoadOrStore(folder, sync.OnceValues(func() (string, error) { return build(root, folder) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		tb.Fatalf("building %s: %v", folder, err)
	}
	return path
}

func build(root, folder string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "toolgate-tests", fmt.Sprintf("%.8x", sha256.Sum256([]byte(root))))
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	lock, err := os.Open(cache)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := testenv.Lock(lock); err != nil {
		return "", err
	}
	path := filepath.Join(cache, filepath.Base(folder))
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./"+folder)
	cmd.Dir, cmd.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return path, noteSources(root)
}

// noteSources lists the repository's folders. go test sees that, and so does
// not reuse a cached result once a source of the program has changed.
func noteSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		if path != root && entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		return nil
	})
}
