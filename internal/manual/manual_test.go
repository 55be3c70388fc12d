// Package manual_test holds the Markdown files to the repository that they describe.
package manual_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/testenv"
)

var (
	fenced       = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan     = regexp.MustCompile("`[^`\n]*`")
	link         = regexp.MustCompile(`\]\(([^)\s]+)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN_ -]`)
	citedTest    = regexp.MustCompile(`\b((?:Test|Benchmark)[A-Z]\w*)`)
	declaredTest = regexp.MustCompile(`(?m)^func ((?:Test|Benchmark)\w+)\(`)
	reasonCode   = regexp.MustCompile(`\bCode[A-Z]\w* += "(\w+)"`)
	rpc          = regexp.MustCompile(`(?m)^\s*(?:service|rpc) (\w+)`)
)

func TestLinksResolve(t *testing.T) {
	pages := read(t, ".md")
	for name, text := range pages {
		for _, target := range all(link, codeSpan.ReplaceAllString(fenced.ReplaceAllString(text, ""), "")) {
			if strings.Contains(target, ":") {
				continue
			}
			file, anchor, _ := strings.Cut(target, "#")
			if file == "" {
				file = path.Base(name)
			}
			file = path.Join(path.Dir(name), file)
			if _, err := fs.Stat(repository(t), file); err != nil {
				t.Errorf("%s links to %s: %v", name, target, err)
			} else if anchor != "" && !slices.Contains(anchors(pages[file]), anchor) {
				t.Errorf("%s links to %s, which has no such heading", name, target)
			}
		}
	}
}

func TestCitedTestsExist(t *testing.T) {
	var declared []string
	for _, source := range read(t, "_test.go") {
		declared = append(declared, all(declaredTest, source)...)
	}
	for name, text := range read(t, ".md") {
		for _, cited := range all(citedTest, text) {
			if !slices.Contains(declared, cited) {
				t.Errorf("%s cites %s, which does not exist", name, cited)
			}
		}
	}
}

func TestTheAPIPageHasEveryMethodAndReasonCode(t *testing.T) {
	page := read(t, "docs/api.md")["docs/api.md"]
	for suffix, pattern := range map[string]*regexp.Regexp{".go": reasonCode, ".proto": rpc} {
		for name, source := range read(t, suffix) {
			for _, word := range all(pattern, source) {
				if !strings.Contains(page, "`"+word+"`") {
					t.Errorf("docs/api.md lacks %s, of %s", word, name)
				}
			}
		}
	}
}

// anchors spells a page's headings as GitHub does.
func anchors(page string) (names []string) {
	for _, title := range all(heading, fenced.ReplaceAllString(page, "")) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title), ""), " ", "-"))
	}
	return names
}

// all returns the first group of each match.
func all(pattern *regexp.Regexp, text string) (groups []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

func repository(t *testing.T) fs.FS { return os.DirFS(testenv.Repo(t, ".")) }

// read returns the text of the project's own files whose paths end in suffix, of which there must be one.
func read(t *testing.T, suffix string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(repository(t), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || slices.Contains([]string{"node_modules", "dist", "build", "venv"}, entry.Name())):
			return fs.SkipDir
		case strings.HasSuffix(name, suffix):
			var text []byte
			text, err = fs.ReadFile(repository(t), name)
			files[name] = string(text)
		}
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files that end in %s: %v", len(files), suffix, err)
	}
	return files
}
