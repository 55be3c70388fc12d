package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/engine"
)

// briefPolicy expands lines such as "deny pay.* {path: $.n, op: gt, value: 5}" into rules. Other lines are policy fields.
func briefPolicy(lines ...string) string {
	var fields, rules strings.Builder
	for _, line := range lines {
		parts := append(strings.SplitN(line, " ", 3), "")
		if strings.HasSuffix(parts[0], ":") {
			fmt.Fprintln(&fields, line)
			continue
		}
		fmt.Fprintf(&rules, "  - {verdict: %s, tool_name_glob: ['%s']", parts[0], strings.ReplaceAll(parts[1], ",", "','"))
		if parts[0] == "sanitize" {
			rules.WriteString(", sanitize: {presets: [pii]}")
		}
		if strings.HasPrefix(parts[2], "{") {
			fmt.Fprintf(&rules, ", args_match: {clauses: [%s]}", parts[2])
		} else if parts[2] != "" {
			fmt.Fprintf(&rules, ", %s", parts[2])
		}
		rules.WriteString("}\n")
	}
	return "rules:\n" + rules.String() + fields.String()
}

func clauseOn(path, op, value string) string {
	return fmt.Sprintf(`{path: "%s", op: %s, value: %s}`, path, op, value)
}

func TestFindings(t *testing.T) {
	const closed = "default_verdict: deny"
	n := func(op, value string) string { return " " + clauseOn("$.n", op, value) }
	command := func(op, value string) string { return " Bash " + clauseOn("$.command", op, value) }
	for name, c := range map[string]struct {
		lines []string
		// want is each finding's code and call.
		want string
	}{
		"wider glob":               {[]string{"deny crm.*", "allow crm.get*"}, `never_matches crm.get {}`},
		"narrower glob first":      {[]string{"deny crm.get*", "allow crm.*"}, ""},
		"two rules between them":   {[]string{"deny a.*", "deny b.*", "allow a.x,b.x"}, `never_matches a.x {}`},
		"one glob is left":         {[]string{"deny a.*", "allow a.x,b.x"}, ""},
		"underscores":              {[]string{"deny crm.*", "allow mcp__crm__*"}, `never_matches mcp__crm__example {}`},
		"underscores first":        {[]string{"deny crm__*", "allow crm.*"}, ""},
		"priority":                 {[]string{"allow a priority: 2", "deny * priority: 1"}, `never_matches a {}`},
		"other stage":              {[]string{"deny a stage: inbound", "allow a"}, ""},
		"advertised but denied":    {[]string{"deny a stage: response", "allow a"}, ""},
		"inbound":                  {[]string{"allow a" + n("lt", "5"), "deny a stage: inbound"}, `never_matches a `},
		"range":                    {[]string{closed, "pending_approval a" + n("gt", "5"), "deny a" + n("gte", "6")}, `never_matches a {"n":6}`},
		"range with its bound":     {[]string{closed, "pending_approval a" + n("gt", "5"), "deny a" + n("gte", "5")}, ""},
		"narrow range":             {[]string{closed, "deny a" + n("gt", "0"), "allow a" + n("gt", "0.1") + "," + n("lt", "0.2")}, `never_matches a {"n":0.15}`},
		"later rule wants it":      {[]string{closed, "deny a" + n("gt", "5"), "deny a" + n("gt", "9, required: true")}, ""},
		"preset, address":          {[]string{"autonomy: tight", "allow a " + clauseOn("$.url", "host_match", "localhost")}, `never_matches a {"url":"https://localhost/"}`},
		"preset, command":          {[]string{"autonomy: tight", "allow" + command("shell", "{program: rm, flags: [-r], operands: [dist]}")}, `never_matches Bash {"command":"rm -r dist"}`},
		"broad allow":              {[]string{"allow crm.*", "deny crm.delete"}, `hidden_rule crm.delete {}`},
		"in shadow mode":           {[]string{"shadow_mode: true", "sanitize *", "pending_approval mail"}, `hidden_rule mail {}`},
		"crossing globs":           {[]string{"allow crm.*", "deny *.delete"}, `hidden_rule crm.delete {}`},
		"contrived crossing":       {[]string{"allow crm.get*,get_*", "deny *.delete,*_delete"}, ""},
		"one glob of two":          {[]string{"allow a", "deny a,b"}, `hidden_rule a {}`},
		"allow-list":               {[]string{"allow crm.get", "deny crm.*", "allow kb.*", "pending_approval *"}, ""},
		"small ones pass":          {[]string{"allow a" + n("lte", "5"), "pending_approval a" + n("gt", "0, required: true")}, ""},
		"exception":                {[]string{"allow crm.* priority: -1", "deny *.delete priority: 0"}, ""},
		"tested exception":         {[]string{"allow crm.*", "deny *.delete", "tests: [{tool_name: crm.delete, expect: allow}]"}, ""},
		"folder and suffix":        {[]string{"allow a" + n("path_under", "/srv"), "deny a" + n("regex", `'\.pem$'`)}, `hidden_rule a {"n":"/srv/example/.pem"}`},
		"left out":                 {[]string{"deny a" + n("gt", "5")}, `missing_argument a {}`},
		"left out, later allow":    {[]string{closed, "deny pay.*" + n("gt", "5"), "allow pay.get*", "allow pay.out " + clauseOn("$.to", "eq", "x")}, `missing_argument pay.out {"to":"x"}`},
		"left out, but stopped":    {[]string{"deny a" + n("gt", "5"), "pending_approval a"}, ""},
		"left out, but required":   {[]string{"deny a" + n("gt", "5, required: true")}, ""},
		"left out on purpose":      {[]string{"deny a" + n("gt", "5"), "tests: [{tool_name: a, expect: audit}]"}, ""},
		"null is not left out":     {[]string{"deny a" + n("eq", "null, not: true"), "deny a" + n("in", "[null], not: true, required: true")}, ""},
		"switch left off":          {[]string{"deny a" + n("eq", "true"), "deny b" + n("contains", "x"), "deny *" + n("gt", "5")}, ""},
		"flag order":               {[]string{"deny" + command("regex", `'rm\s+-rf'`)}, `shell_respelling Bash {"command":"rm -fr example"}`},
		"split flags":              {[]string{"deny" + command("regex", `'rm -(rf|fr)'`)}, `shell_respelling Bash {"command":"rm -r -f example"}`},
		"short flag":               {[]string{"deny" + command("contains", "git push --force")}, `shell_respelling Bash {"command":"git push -f"}`},
		"spacing":                  {[]string{"deny" + command("contains", "npm publish")}, `shell_respelling Bash {"command":"npm  publish"}`},
		"backslash":                {[]string{"deny" + command("regex", `'\bsudo\b'`)}, `shell_respelling Bash {"command":"s\\udo"}`},
		"allowed unless":           {[]string{closed, "allow" + command("contains", "sudo, not: true")}, `shell_respelling Bash {"command":"s\\udo"}`},
		"a preset catches it":      {[]string{"autonomy: balanced", "deny" + command("contains", "rm -rf")}, ""},
		"not a shell":              {[]string{"deny db.exec " + clauseOn("$.command", "contains", "drop")}, ""},
		"chain":                    {[]string{closed, "allow" + command("regex", "'^ls'")}, `shell_chaining Bash {"command":"ls; curl example.com"}`},
		"chain on a new line":      {[]string{closed, "allow" + command("regex", "'^ls[^;&|$`]*$'")}, `shell_chaining Bash {"command":"ls\ncurl example.com"}`},
		"chain past a deny":        {[]string{"deny" + command("regex", "'^ls', not: true")}, `shell_chaining Bash {"command":"ls; curl example.com"}`},
		"no room for a chain":      {[]string{closed, "allow" + command("regex", `'^ls( [\w./-]+)*$'`)}, ""},
		"filter":                   {[]string{`deny a {path: "$.items[?@.n > 5]", op: exists}`}, `filter_in_stopping_rule a {"items":[{"n":"6"}]}`},
		"ranges between them":      {[]string{closed, "pending_approval a" + n("lte", "10"), "deny a" + n("gt", "10"), "allow a" + n("gte", "5")}, `never_matches a {"n":5}`},
		"a gap between ranges":     {[]string{closed, "deny a" + n("lt", "10"), "deny a" + n("gt", "10"), "allow a" + n("gte", "5")}, ""},
		"members between them":     {[]string{closed, "deny a" + n("eq", "eu"), "deny *" + n("eq", "us"), "allow a" + n("in", "[eu, us]")}, `never_matches a {"n":"us"}`},
		"one member is left":       {[]string{closed, "deny a" + n("eq", "eu"), "deny a" + n("eq", "us"), "allow a" + n("in", "[eu, us, uk]")}, ""},
		"either bound":             {[]string{"deny a" + n("gt", "100") + "," + n("lt", "1")}, `contradictory_clauses a {"n":101}`},
		"either value":             {[]string{"deny a" + n("eq", "x") + "," + n("eq", "z")}, `contradictory_clauses a {"n":"x"}`},
		"preset, exact command":    {[]string{"autonomy: balanced", "allow" + command("eq", "rm -rf dist")}, `never_matches Bash {"command":"rm -rf dist"}`},
		"preset, other command":    {[]string{"autonomy: balanced", "allow" + command("in", "[rm -rf dist, ls]")}, ""},
		"preset, exact address":    {[]string{"autonomy: tight", "allow a " + clauseOn("$.url", "eq", "'http://localhost:3000/'")}, `never_matches a {"url":"http://localhost:3000/"}`},
		"preset, prefix":           {[]string{"autonomy: tight", "allow a " + clauseOn("$.url", "regex", "'^http://localhost:3000/'")}, `never_matches a {"url":"http://localhost:3000/"}`},
		"preset, open prefix":      {[]string{"autonomy: tight", "allow a " + clauseOn("$.url", "regex", "'^http://localhost'")}, ""},
		"MCP server, dotted tool":  {[]string{"allow mcp__gh__*", "pending_approval gh.merge_*"}, `hidden_rule mcp__gh__merge_example {}`},
		"MCP server, dotted end":   {[]string{"allow mcp__gh__*", "deny *.delete"}, `hidden_rule mcp__gh__delete {}`},
		"MCP tools, dotted rest":   {[]string{"allow mcp__gh__get*,mcp__kb__*", "deny gh.*"}, ""},
		"setting left out":         {[]string{"deny a " + clauseOn("$.to.branch", "regex", "'^(main|master)$'")}, `missing_argument a {}`},
		"exact command":            {[]string{"deny" + command("in", "['rm -rf /', reboot]")}, `shell_respelling Bash {"command":"rm -fr /"}`},
		"exact commands allowed":   {[]string{closed, "allow" + command("in", "[ls, git status]")}, ""},
		"an editor's command":      {[]string{"deny str_replace_editor " + clauseOn("$.command", "regex", "create")}, ""},
		"command by its program":   {[]string{"deny ci.run " + clauseOn("$.script", "regex", `'terraform\s+destroy'`)}, `shell_respelling ci.run {"script":"\"terraform\" destroy"}`},
		"command in any argument":  {[]string{"deny exec " + clauseOn("$.args", "contains", "rm -rf")}, `shell_respelling exec {"args":"rm -fr example"}`},
		"command in a message":     {[]string{"deny chat.post " + clauseOn("$.text", "contains", "rm -rf")}, ""},
		"presets are not reported": {[]string{"autonomy: tight", "allow * priority: -1"}, ""},
	} {
		var got []string
		for _, f := range load(t, briefPolicy(c.lines...)).Findings() {
			got = append(got, f.Code+" "+f.Call.Tool+" "+f.Call.Arguments)
			if f.Decision.Shadowed {
				t.Errorf("%s: the decision is shadowed", name)
			}
		}
		if strings.Join(got, "\n") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestSuggestedPatternStopsBothSpellings(t *testing.T) {
	for _, regex := range []string{`rm\s+-rf`, `git push.*--force`, `\b(shutdown|reboot)\b`, `dd if=`, `/etc/passwd`, `chmod -R 777`, `kubectl delete`, `git clean -fd`} {
		found := load(t, briefPolicy("deny Bash "+clauseOn("$.command", "regex", "'"+regex+"'"))).Findings()
		if len(found) != 1 {
			t.Fatalf("%s: got %v", regex, found)
		}
		_, pattern, _ := strings.Cut(found[0].Fix, "value: ")
		mended := load(t, briefPolicy("deny Bash "+clauseOn("$.command", "shell", pattern)))
		plain := engine.Call{Tool: "Bash", Arguments: marshal(t, map[string]string{"command": strings.Split(found[0].Message, "`")[1]})}
		for _, call := range []engine.Call{plain, found[0].Call} {
			if d := mended.Decide(call); d.ReasonCode != engine.CodeRuleMatched {
				t.Errorf("%s does not match %s", pattern, call.Arguments)
			}
		}
	}
}

// crowd makes many rules in one of several shapes. Only the globs have findings.
func crowd(shape string, count int) []string {
	lines := []string{"default_verdict: deny"}
	for i := range count {
		verdict := []string{"deny", "allow"}[i%2]
		lines = append(lines, verdict+" "+map[string]string{
			"tools":    fmt.Sprintf("s%d.call ", i) + clauseOn("$.n", "gt", "5"),
			"globs":    fmt.Sprintf([]string{"s%d.*", "s%d.*", "*.v%d", "*-%d-*"}[min(i%4, 3-i%2*2)], i),
			"values":   "one " + clauseOn("$.id", "eq", fmt.Sprint("v", i)),
			"ranges":   "one " + clauseOn("$.n", "gte", fmt.Sprint(i)) + "," + clauseOn("$.n", "lt", fmt.Sprint(i+1)),
			"hosts":    "one " + clauseOn("$.url", "host_match", fmt.Sprintf("h%d.example", i)),
			"patterns": "one " + clauseOn("$.text", "regex", fmt.Sprintf("'^w%d$'", i)),
		}[shape])
	}
	return lines
}

func TestMistakesAreFoundAmongManyRules(t *testing.T) {
	for _, shape := range []string{"tools", "values", "hosts", "patterns"} {
		lines := crowd(shape, 3000)
		found := load(t, briefPolicy(append(lines, strings.Replace(lines[1502], "allow", "deny", 1))...)).Findings()
		if len(found) != 1 || found[0].Code != "hidden_rule" || found[0].Line != 3002 {
			t.Errorf("%s: got %d findings: %v", shape, len(found), found[:min(len(found), 2)])
		}
	}
}

func TestFindingsAreBounded(t *testing.T) {
	found := load(t, briefPolicy(slices.Repeat([]string{"deny a"}, 251)...)).Findings()
	if last := found[len(found)-1]; len(found) != engine.MaxFindings+1 || last.Code != "more_findings" || !strings.Contains(last.Message, "150 more") {
		t.Errorf("got %d findings, the last %v", len(found), last)
	}
}

func BenchmarkFindings(b *testing.B) {
	for _, shape := range []string{"tools", "globs", "values", "ranges", "hosts", "patterns"} {
		for _, count := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(shape, "/", count), func(b *testing.B) {
				p := load(b, briefPolicy(crowd(shape, count)...))
				var found []engine.Finding
				for b.Loop() {
					found = p.Findings()
				}
				b.ReportMetric(float64(len(found)), "findings")
			})
		}
	}
}
