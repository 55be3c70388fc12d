// Webhook-reviewer answers the holds of examples/policies/deploy-approvals.yaml.
// It approves rollbacks, rejects a release with no ticket, and leaves the rest to a person.
//
//	export TOOLGATE_WEBHOOK_SECRET=… TOOLGATE_CALLBACK_SECRET=…   # the server's
//	go run ./examples/webhook-reviewer -listen 127.0.0.1:7500 -toolgate http://127.0.0.1:7411
package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// hold is the part of a webhook's data that this reviewer reads.
type hold struct {
	ID        string `json:"approval_id"`
	Tool      string `json:"tool_name"`
	Arguments string `json:"arguments_json"`
	Truncated bool   `json:"arguments_truncated"`
	Reopened  bool   `json:"reopened"`
}

// review returns "approve", "reject", or "" to leave the hold to a person.
func review(h hold) (resolution, comment string) {
	var arguments map[string]any
	switch {
	case h.Truncated || h.Reopened || json.Unmarshal([]byte(h.Arguments), &arguments) != nil:
		return "", "" // Part of the call is unseen, or it may have run already.
	case h.Tool == "deploy.rollback":
		return "approve", "Rollbacks need no ticket."
	case h.Tool == "deploy.release" && arguments["ticket"] == nil:
		return "reject", "Name the change ticket in the argument ticket."
	}
	return "", ""
}

type reviewer struct {
	toolgate            string
	webhooks, callbacks *standardwebhooks.Webhook
}

func (r *reviewer) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, request.Body, 1<<20))
	var message struct {
		Type string `json:"type"`
		Data hold   `json:"data"`
	}
	if err != nil || r.webhooks.Verify(body, request.Header) != nil || json.Unmarshal(body, &message) != nil {
		http.Error(w, "not a signed webhook", http.StatusUnauthorized)
		return
	}
	if message.Type != "approval.requested" {
		return
	}
	// A webhook may come twice, which is harmless: so may a resolution.
	resolution, comment := review(message.Data)
	if resolution == "" {
		log.Printf("%s is left to a person", message.Data.ID)
	} else if err := r.answer(request.Context(), message.Data.ID, resolution, comment); err != nil {
		log.Printf("%s: %v", message.Data.ID, err)
		w.WriteHeader(http.StatusBadGateway) // Toolgate will send the webhook again.
	}
}

func (r *reviewer) answer(ctx context.Context, id, resolution, comment string) error {
	body, err := json.Marshal(map[string]string{"approval_id": id, "resolution": resolution, "reviewer": "webhook-reviewer", "comment": comment})
	if err != nil {
		return err
	}
	messageID, now := rand.Text(), time.Now()
	signature, err := r.callbacks.Sign(messageID, now, body)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.toolgate+"/v1/approvals/callback", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Webhook-Id", messageID)
	request.Header.Set("Webhook-Timestamp", strconv.FormatInt(now.Unix(), 10))
	request.Header.Set("Webhook-Signature", signature)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	// A conflict means that a person answered first, or the hold expired.
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusConflict {
		return fmt.Errorf("the callback got %s", response.Status)
	}
	log.Printf("%s: %s: %s", id, resolution, response.Status)
	return nil
}

func secret(variable string) *standardwebhooks.Webhook {
	webhook, err := standardwebhooks.NewWebhook(os.Getenv(variable))
	if err != nil || os.Getenv(variable) == "" {
		log.Fatalf("set %s to the server's value", variable)
	}
	return webhook
}

func main() {
	address := flag.String("listen", "127.0.0.1:7500", "the `address` to take webhooks on")
	toolgate := flag.String("toolgate", "http://127.0.0.1:7411", "the `URL` of the Toolgate server")
	flag.Parse()
	server := &http.Server{
		Handler:     &reviewer{*toolgate, secret("TOOLGATE_WEBHOOK_SECRET"), secret("TOOLGATE_CALLBACK_SECRET")},
		ReadTimeout: 10 * time.Second,
	}
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("listening on %s", listener.Addr())
	log.Fatal(server.Serve(listener))
}
