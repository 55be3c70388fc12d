// A Go agent with a guarded tool. See ../README.md.
package main

import (
	"context"
	"fmt"
	"log"

	toolgate "github.com/toolgate/toolgate/clients/go"
)

type refundArguments struct {
	AmountCents int64  `json:"amount_cents"`
	Reason      string `json:"reason"`
}

func issueRefund(_ context.Context, r refundArguments) (string, error) {
	return fmt.Sprintf("Refunded %d cents: %s", r.AmountCents, r.Reason), nil
}

func main() {
	client, err := toolgate.New(toolgate.Config{OnWait: func(hold toolgate.Progress) {
		fmt.Println("held: toolgate approvals approve", hold.Decision.GetApprovalId())
	}})
	if err != nil {
		log.Fatal(err)
	}
	refund := toolgate.GuardText(client, "payment.refund", issueRefund)

	// A script stands in for the model.
	for _, call := range []refundArguments{
		{1500, "late delivery"},                        // allowed
		{900000, "unhappy"},                            // denied
		{2000, "charged twice to 4111 1111 1111 1111"}, // sanitized
		{25000, "damaged"},                             // held
	} {
		result, err := refund(context.Background(), call)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("the model read:", result)
	}
	fmt.Println("Done.")
}
