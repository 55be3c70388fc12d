package conformance

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/toolgate/toolgate/internal/servertest"
	"github.com/toolgate/toolgate/internal/testenv"
)

// quiet turns off the tracing and telemetry of every SDK and tool in these tests.
var quiet = []string{
	"OPENAI_AGENTS_DISABLE_TRACING=1", "LANGSMITH_TRACING=false", "LANGSMITH_TRACING_V2=false", "LANGCHAIN_TRACING_V2=false",
	"OTEL_SDK_DISABLED=true", "DO_NOT_TRACK=1", "PYTHONDONTWRITEBYTECODE=1", "NPM_CONFIG_UPDATE_NOTIFIER=false",
}

// scratch holds the installed clients while the tests run.
var scratch string

func TestMain(m *testing.M) {
	if os.Getenv(goRunnerVariable) != "" {
		serveCommands()
		return
	}
	scratch = must(os.MkdirTemp("", "toolgate-clients-"))
	defer os.RemoveAll(scratch)
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// installations maps a name to the func() error that installs it once.
var installations sync.Map

func install(tb testing.TB, name string, steps func() error) {
	tb.Helper()
	once, _ := installations.LoadOrStore(name, sync.OnceValue(steps))
	if err := once.(func() error)(); err != nil {
		tb.Fatalf("installing %s: %v", name, err)
	}
}

func execute(dir, program string, args ...string) error {
	cmd := servertest.Command(program, quiet, args...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", cmd, err, output)
	}
	return nil
}

// python prepares a Python that has the client as pip installs it from its folder.
func python(tb testing.TB, args ...string) *exec.Cmd {
	tb.Helper()
	testenv.Installed(tb, ".tools/clients/tests.installed")
	interpreter := testenv.Installed(tb, ".tools/clients/tests/bin/python")
	source, target := testenv.Repo(tb, "clients/python"), filepath.Join(scratch, "python")
	install(tb, "the Python client", func() error {
		return execute(scratch, interpreter, "-m", "pip", "install", "--disable-pip-version-check",
			"--no-index", "--no-deps", "--no-build-isolation", "--target", target, source)
	})
	return servertest.Command(interpreter, append([]string{"PYTHONPATH=" + target, "PYTHONUNBUFFERED=1"}, quiet...), args...)
}

// node prepares Node to run a script of the repository, in a project that has
// the client as npm installs it from a packed tarball.
func node(tb testing.TB, script string, flags ...string) *exec.Cmd {
	tb.Helper()
	program, npm := testenv.Program(tb, "node"), testenv.Program(tb, "npm")
	testenv.Installed(tb, ".tools/clients/node.installed")
	modules, dependencies := testenv.Installed(tb, "clients/typescript/node_modules"), testenv.Installed(tb, ".tools/clients/tarballs")
	project := filepath.Join(scratch, "node")
	install(tb, "the TypeScript client", func() error { return installTarball(npm, modules, dependencies, project) })

	copied := filepath.Join(project, rand.Text()+"-"+filepath.Base(script))
	if err := os.WriteFile(copied, must(os.ReadFile(testenv.Repo(tb, script))), 0o600); err != nil {
		tb.Fatal(err)
	}
	cmd := servertest.Command(program, quiet, append(flags, copied)...)
	cmd.Dir = project
	return cmd
}

func installTarball(npm, modules, dependencies, project string) error {
	source := filepath.Dir(modules)
	if err := errors.Join(os.Mkdir(project, 0o700), os.RemoveAll(filepath.Join(source, "dist"))); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(project, "package.json"), []byte(`{"type": "module"}`), 0o600); err != nil {
		return err
	}
	if err := execute(source, npm, "pack", "--offline", "--pack-destination", project); err != nil {
		return err
	}
	tarballs := append(must(filepath.Glob(filepath.Join(project, "*.tgz"))), must(filepath.Glob(filepath.Join(dependencies, "*.tgz")))...)
	err := execute(project, npm, append([]string{"install", "--offline", "--no-audit", "--no-fund", "--cache", filepath.Join(project, "cache")}, tarballs...)...)
	for _, name := range []string{"ai", "zod", "tsx"} { // What the example needs besides.
		err = errors.Join(err, os.Symlink(filepath.Join(modules, name), filepath.Join(project, "node_modules", name)))
	}
	return err
}
