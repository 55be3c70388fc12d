package policies

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/toolgate/toolgate/engine"
)

// fixture drives a Set poll by poll, in a folder of its own.
type fixture struct {
	*testing.T
	set      *Set
	log      bytes.Buffer
	registry *prometheus.Registry
}

func newFixture(t *testing.T) *fixture {
	t.Chdir(t.TempDir())
	return &fixture{T: t, registry: prometheus.NewRegistry()}
}

func (f *fixture) do(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) write(path, text string) {
	f.do(os.MkdirAll(filepath.Dir(path), 0o700))
	f.do(os.WriteFile(path, []byte(text), 0o600))
}

func (f *fixture) load(paths ...string) (err error) {
	f.set, err = Load(Config{Paths: paths, Logger: slog.New(slog.NewTextHandler(&f.log, nil)), Metrics: f.registry})
	return err
}

func (f *fixture) polls(n int) {
	for range n {
		f.set.poll(false)
	}
}

// want settles, and then checks the label of a policy's rule, or "" for no policy.
func (f *fixture) want(name, label string) {
	f.Helper()
	f.polls(settlePolls)
	f.wantNow(name, label)
}

func (f *fixture) wantNow(name, label string) {
	f.Helper()
	got := ""
	if policy := f.set.Find(name); policy != nil {
		got = policy.Rules()[0].Label
	}
	if got != label {
		f.Fatalf("policy %q is %q, want %q\n%s", name, got, label, &f.log)
	}
}

func (f *fixture) wantFailing(want float64) {
	f.Helper()
	families, err := f.registry.Gather()
	f.do(err)
	for _, family := range families {
		if family.GetName() == "toolgate_policy_files_failing" && family.GetMetric()[0].GetGauge().GetValue() == want {
			return
		}
	}
	f.Errorf("want %v files failing in %v", want, families)
}

func (f *fixture) wantLogged(text string) {
	f.Helper()
	if !strings.Contains(f.log.String(), text) {
		f.Errorf("no %q in:\n%s", text, &f.log)
	}
}

func labelled(label string) string {
	return fmt.Sprintf(`{"rules": [{"label": %q, "tool_name_glob": "a", "verdict": "deny"}]}`, label)
}

func named(name, label string) string { return `{"name": "` + name + `", ` + labelled(label)[1:] }

func TestEditRenameAndSilentEdit(t *testing.T) {
	f := newFixture(t)
	f.write("p.yaml", labelled("first"))
	f.do(f.load("p.yaml"))
	f.wantLogged("lets through calls that match no rule")

	f.write("p.yaml", labelled("in place"))
	f.want("", "in place")

	f.write("tmp", labelled("renamed1"))
	f.do(os.Rename("tmp", "p.yaml"))
	f.want("p", "renamed1")

	before, err := os.Stat("p.yaml")
	f.do(err)
	f.write("p.yaml", labelled("renamed2"))
	f.do(os.Chtimes("p.yaml", before.ModTime(), before.ModTime()))
	f.set.poll(true)
	f.want("p", "renamed2")

	f.write("p.yaml", named("q", "new name"))
	f.want("", "new name")
	f.wantNow("p", "")
}

func TestHalfWrittenFileNeverComesIntoForce(t *testing.T) {
	f := newFixture(t)
	f.write("p.yaml", labelled("whole"))
	f.do(f.load("p.yaml"))
	for i := range 3 {
		f.write("p.yaml", labelled("part"+strings.Repeat("s", i)))
		f.polls(settlePolls - 1)
		f.wantNow("p", "whole")
	}
}

func TestConfigMapSwap(t *testing.T) {
	for _, path := range []string{"mount", "mount/p.yaml"} {
		f := newFixture(t)
		f.write("mount/..v1/p.yaml", labelled("v1"))
		f.do(os.Symlink("..v1", "mount/..data"))
		f.do(os.Symlink("..data/p.yaml", "mount/p.yaml"))
		f.do(f.load(path))

		f.write("mount/..v2/p.yaml", labelled("v2"))
		f.do(os.Symlink("..v2", "mount/..data_tmp"))
		f.do(os.Rename("mount/..data_tmp", "mount/..data"))
		f.do(os.RemoveAll("mount/..v1"))
		f.want("p", "v2")
	}
}

func TestBrokenOrVanishedFileKeepsTheLastGoodPolicy(t *testing.T) {
	f := newFixture(t)
	f.write("p.yaml", labelled("good"))
	f.do(f.load("p.yaml"))
	for _, text := range []string{"", "rules: [{verdict: dney}]"} {
		f.write("p.yaml", text)
		f.want("p", "good")
		f.wantFailing(1)
	}
	f.wantLogged("dney")

	f.do(os.Remove("p.yaml"))
	f.want("p", "good")
	f.wantLogged("no such file")

	f.write("p.yaml", labelled("mended"))
	f.want("p", "mended")
	f.wantFailing(0)
}

func TestFolder(t *testing.T) {
	f := newFixture(t)
	for _, leftover := range []string{".a.yaml", "a.yaml~", "#a.yaml#", ".a.yaml.swp", "~$a.json", "notes.txt", "old.yaml/a.yaml"} {
		f.write("dir/"+leftover, "{")
	}
	f.write("dir/a.YAML", labelled("a"))
	f.do(f.load("dir", "dir/"))
	f.wantNow("", "")

	f.write("dir/default.json", labelled("added"))
	f.want("", "added")

	f.do(os.Rename("dir", "away"))
	f.want("a", "a")
	f.wantFailing(4) // The folder under its two spellings, and its two files.
	f.do(os.Rename("away", "dir"))

	f.do(os.Rename("dir/a.YAML", "dir/a.yml"))
	for range settlePolls {
		f.polls(1)
		f.wantNow("a", "a")
	}
	f.do(os.Remove("dir/a.yml"))
	f.want("a", "")
	f.wantFailing(0)
}

func TestANameStaysWithItsFile(t *testing.T) {
	f := newFixture(t)
	f.write("dir/b.yaml", named("x", "holder"))
	f.write("dir/c.yaml", named("y", "other"))
	f.do(f.load("dir"))

	f.write("dir/a.yaml", named("x", "newcomer"))
	f.write("dir/c.yaml", named("x", "renamed"))
	f.want("x", "holder")
	f.wantNow("y", "other")
	f.wantFailing(2)
	f.wantLogged("dir/b.yaml and dir/a.yaml")

	f.do(os.Remove("dir/a.yaml"))
	f.write("dir/b.yaml", named("y", "swapped"))
	f.want("x", "renamed")
	f.wantNow("y", "swapped")
	f.wantFailing(0)
}

func TestFileNameThatIsNotUTF8(t *testing.T) {
	f := newFixture(t)
	if os.WriteFile("caf\xe9.yaml", []byte(labelled("latin")), 0o600) != nil {
		t.Skip("this file system takes only UTF-8 names")
	}
	f.do(f.load("."))
	f.wantNow("caf\uFFFD", "latin")
}

func TestLoadReportsEveryFailure(t *testing.T) {
	f := newFixture(t)
	f.write("dir/a.json", labelled("a"))
	f.write("dir/a.yaml", labelled("a"))
	f.write("dir/b.yaml", "rules: [{verdict: dney}, {verdict: alow}]")
	err := f.load("dir", "missing.yaml")
	if _, ok := errors.AsType[engine.Problems](err); !ok {
		t.Fatalf("got %v", err)
	}
	messages := Messages(err)
	for i, want := range []string{"missing.yaml: no such file", "dir/a.json and dir/a.yaml", "dney", "alow"} {
		if i >= len(messages) || !strings.Contains(messages[i], want) {
			t.Errorf("message %d is not about %s: %q", i, want, messages)
		}
	}
}
