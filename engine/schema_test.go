package engine

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

type definition struct {
	Properties map[string]definition
	Required   []string
	AnyOf      []definition
	Items      *definition
	Enum       []string
}

func sameSet(t *testing.T, what string, schema, loader []string) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(schema)), slices.Sorted(slices.Values(loader))) {
		t.Errorf("%s: the schema has %v, the loader %v", what, schema, loader)
	}
}

func TestSchemaNamesWhatTheLoaderDoes(t *testing.T) {
	var parsed struct{ Definitions map[string]definition }
	if err := json.Unmarshal([]byte(Schema()), &parsed); err != nil {
		t.Fatal(err)
	}
	all := parsed.Definitions
	for name, s := range map[string]shape{
		"policy": policyShape, "rule": ruleShape, "args_match": argsMatchShape, "clause": clauseShape,
		"test": testShape, "sanitize": sanitizeShape, "command_pattern": commandShape,
		"budget": budgetShape, "sequence": sequenceShape, "step": stepShape,
	} {
		sameSet(t, name, slices.Collect(maps.Keys(all[name].Properties)), s.fields)
		sameSet(t, name+" requires", all[name].Required, s.required)
	}
	policy, clause := all["policy"].Properties, all["clause"].Properties
	for _, c := range []struct {
		definition
		words []string
	}{
		{all["verdict"], verdictNames}, {all["detector"], detectorNames}, {policy["default_verdict"], defaultVerdicts},
		{policy["autonomy"], autonomyLevels}, {*policy["presets"].Items, presetNames}, {clause["op"], operatorNames},
		{all["per"], perNames}, {all["limit_verdict"], limitVerdicts},
		{clause["match"], matchNames}, {all["rule"].Properties["stage"], stageNames}, {all["test"].Properties["surface"], surfaceNames},
	} {
		sameSet(t, "choices", c.AnyOf[0].Enum, c.words)
	}
}

func TestSchemaAndLoaderAgreeOnFiles(t *testing.T) {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(Schema()))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("policy.schema.json", document); err != nil {
		t.Fatal(err)
	}
	compiled := compiler.MustCompile("policy.schema.json")

	const clause = "{verdict: deny, args_match: {clauses: [{path: $.a, "
	texts := []string{
		"verdict: DENY", "[{verdict: Pending_Approval}]", "verdict: Alow", "{verdict: deny, tool_name_globb: a}", "{}", "[]",
		"rules: [{label: a}]", "default_verdict: sanitize", "autonomy: loose", clause + "op: gt, value: '5'}]}}",
		clause + "op: in, value: a}]}}", clause + "op: eq}]}}", clause + "op: detect, value: [secret]}]}}", clause + "op: shell, value: {flags: -r}}]}}",
	}
	for _, pattern := range []string{"../testdata/cases/*/*", "../examples/policies/*", "presets/*.yaml", "../cmd/toolgate/starters/*"} {
		files, _ := filepath.Glob(pattern)
		if len(files) == 0 {
			t.Fatalf("no file matches %s", pattern)
		}
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			texts = append(texts, string(text))
		}
	}
	for _, text := range texts {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(string(new(loader).parse([]byte(text)).appendJSON(nil))))
		if err != nil {
			t.Fatal(err)
		}
		_, loadErr := Load("p.yaml", []byte(text))
		if schemaErr := compiled.Validate(value); (schemaErr == nil) != (loadErr == nil) {
			t.Errorf("%.100q\nschema: %v\nloader: %v", text, schemaErr, loadErr)
		}
	}
}
