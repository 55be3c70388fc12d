package engine_test

import (
	"fmt"
	"log"

	"github.com/toolgate/toolgate/engine"
)

func Example() {
	policy, err := engine.Load("payments.yaml", []byte(`
label: cap payment amount
tool_name_glob: payment.*
args_match:
  clauses:
    - {path: $.amount_cents, op: gt, value: 100000}
verdict: deny
`))
	if err != nil {
		log.Fatal(err)
	}
	decision := policy.Decide(engine.Call{Tool: "payment.transfer", Arguments: `{"amount_cents": 9e5}`})
	fmt.Println(decision.Verdict.Passes(), decision.Reason)
	// Output: false rule "cap payment amount" matched on $.amount_cents
}
