package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/cedar-policy/cedar-go"
	"github.com/go-json-experiment/json"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/rego"

	"github.com/toolgate/toolgate/bench/workload"
	"github.com/toolgate/toolgate/engine"
)

// decider is an engine in this process, with a policy loaded. It goes from a
// call's raw JSON to a verdict.
type decider struct {
	name   string
	allows func(engine.Call) (bool, error)
}

func newToolgate(w workload.Workload) (decider, error) {
	policy, err := engine.Load("bench.json", w.JSON())
	return decider{"Toolgate", func(call engine.Call) (bool, error) {
		return policy.Decide(call).Verdict.Passes(), nil
	}}, err
}

func compileRego(encoding workload.RegoEncoding, text string) (rego.PreparedEvalQuery, error) {
	return rego.New(rego.Query("data."+string(encoding)+".allowed"), rego.Module("bench.rego", text)).PrepareForEval(context.Background())
}

// newOPA prepares the query, hands it parsed input and turns its metrics off.
func newOPA(w workload.Workload, encoding workload.RegoEncoding) (decider, error) {
	query, err := compileRego(encoding, w.Rego(encoding))
	toolKey, argsKey, noMetrics := ast.StringTerm("tool"), ast.StringTerm("args"), rego.EvalMetrics(metrics.NoOp())
	return decider{"OPA, " + string(encoding), func(call engine.Call) (bool, error) {
		args, err := parseArguments(call)
		if err != nil {
			return false, err
		}
		value, err := ast.InterfaceToValue(args)
		if err != nil {
			return false, err
		}
		input := ast.NewObject(ast.Item(toolKey, ast.StringTerm(call.Tool)), ast.Item(argsKey, ast.NewTerm(value)))
		results, err := query.Eval(context.Background(), rego.EvalParsedInput(input), noMetrics)
		return results.Allowed(), err
	}}, err
}

func newCedar(w workload.Workload) (decider, error) {
	policies, err := cedar.NewPolicySetFromBytes("bench.cedar", []byte(w.Cedar()))
	agent, tools := cedar.NewEntityUID("Agent", "agent"), cedar.NewEntityUID("Tools", "tools")
	return decider{"cedar-go", func(call engine.Call) (bool, error) {
		args, err := parseArguments(call)
		if err != nil {
			return false, err
		}
		args["tool"] = call.Tool
		decision, diagnostic := cedar.Authorize(policies, cedar.EntityMap(nil), cedar.Request{
			Principal: agent, Action: cedar.NewEntityUID("Action", cedar.String(call.Tool)), Resource: tools, Context: cedarRecord(args),
		})
		if len(diagnostic.Errors) > 0 {
			return false, errors.New(diagnostic.Errors[0].String())
		}
		return decision == cedar.Allow, nil
	}}, err
}

// parseArguments feeds the peers through JSON v2, which is faster than their own decoders.
func parseArguments(call engine.Call) (args map[string]any, err error) {
	err = json.Unmarshal([]byte(call.Arguments), &args)
	return args, err
}

func cedarRecord(object map[string]any) cedar.Record {
	record := make(cedar.RecordMap, len(object))
	for key, value := range object {
		record[cedar.String(key)] = cedarValue(value)
	}
	return cedar.NewRecord(record)
}

// cedarValue converts the kinds of value that the workloads have.
func cedarValue(value any) cedar.Value {
	switch v := value.(type) {
	case map[string]any:
		return cedarRecord(v)
	case []any:
		members := make([]cedar.Value, len(v))
		for i, member := range v {
			members[i] = cedarValue(member)
		}
		return cedar.NewSet(members...)
	case float64:
		return cedar.Long(v)
	default:
		return cedar.String(v.(string))
	}
}

// lineUp loads the workload into Toolgate, then OPA in each encoding, and fails
// unless all agree on every call.
func lineUp(w workload.Workload, encodings []workload.RegoEncoding) ([]decider, error) {
	toolgate, err := newToolgate(w)
	if err != nil {
		return nil, err
	}
	all := []decider{toolgate}
	for _, encoding := range encodings {
		opa, err := newOPA(w, encoding)
		if err != nil {
			return nil, err
		}
		if err := agree(w.Calls, toolgate, opa); err != nil {
			return nil, err
		}
		all = append(all, opa)
	}
	return all, nil
}

func agree(calls []engine.Call, a, b decider) error {
	for _, call := range calls {
		first, errA := a.allows(call)
		second, errB := b.allows(call)
		if err := errors.Join(errA, errB); err != nil {
			return fmt.Errorf("%s against %s on %s: %w", a.name, b.name, call.Tool, err)
		}
		if first != second {
			return fmt.Errorf("%s says allowed=%t and %s says allowed=%t to %s %.300s", a.name, first, b.name, second, call.Tool, call.Arguments)
		}
	}
	return nil
}
