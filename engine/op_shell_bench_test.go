package engine_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/toolgate/toolgate/engine"
)

const buildScript = `# build and ship one service
name=service; out="dist/$name"
mkdir -p "$out" && cd src || exit 1
for f in *.go; do
  gofmt -l "$f" | tee -a ../fmt.log
done
if [ -f go.mod ]; then go build -o "../$out/app" ./... 2>&1 | tail -n 20; else echo "no module in $PWD" >&2; fi
find . -name '*.tmp' -mtime +7 -print | xargs wc -l
git add -A && git commit -m "Build $(date +%F)" && git push origin main
rm -f "$out/app.old"
`

// BenchmarkShellPreset times a whole decision beside the bare parse, by a reused parser, of the same scripts.
func BenchmarkShellPreset(b *testing.B) {
	p := load(b, shellPreset)
	for _, input := range []struct {
		name    string
		scripts func(testing.TB) []string
	}{
		{"short", only("ls -la")},
		{"one-liner", only("cd /srv/app && go test ./... 2>/dev/null | tail -n 5 && git status")},
		{"variables", only(`for f in "$SRC"/*.go; do gofmt -l "$f" >> "$(git rev-parse --git-dir)/fmt.log"; done`)},
		{"substitution", only(`CI=1 make -j"$(nproc)"`)},
		{"nested", only(`sudo bash -c "cd $APP && make install"`)},
		{"denied", only("make clean && sudo rm -rf /srv/app/build /srv/app/cache")},
		{"NL2Bash", nl2bash},
		{"64KB", only(strings.Repeat(buildScript, 64<<10/len(buildScript)))},
		// After a line that needs the full parser, it reads all the rest.
		{"64KB after a function", only("f() { :; }\n" + strings.Repeat(buildScript, 64<<10/len(buildScript)))},
		{"640KB", only(strings.Repeat(buildScript, 10*(64<<10/len(buildScript))))},
	} {
		b.Run(input.name+"/parse", func(b *testing.B) {
			scripts, parser, source := input.scripts(b), syntax.NewParser(), new(strings.Reader)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				source.Reset(scripts[i%len(scripts)])
				_, _ = parser.Parse(source, "") // some lines of NL2Bash do not parse
			}
		})
		b.Run(input.name+"/decide", func(b *testing.B) { benchmarkShell(b, p, input.scripts(b)...) })
	}
}

func only(script string) func(testing.TB) []string {
	return func(testing.TB) []string { return []string{script} }
}

// BenchmarkShellNesting times hostile scripts at sizes ten times apart.
func BenchmarkShellNesting(b *testing.B) {
	p := load(b, shellPreset)
	for _, name := range slices.Sorted(maps.Keys(hostileScripts)) {
		for n := 3; n <= 30_000; n *= 10 {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) { benchmarkShell(b, p, hostileScripts[name](n)) })
		}
	}
}

func benchmarkShell(b *testing.B, p *engine.Policy, scripts ...string) {
	calls := make([]engine.Call, len(scripts))
	for i, script := range scripts {
		calls[i] = shellCall(b, script)
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		p.Decide(calls[i%len(calls)])
	}
}
