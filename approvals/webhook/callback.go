package webhook

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/toolgate/toolgate/approvals"
)

const (
	// CallbackPath is where the server mounts the callback handler.
	CallbackPath = "/v1/approvals/callback"

	maxCallback         = 64 << 10
	callbackReadTimeout = 10 * time.Second

	approve = "approve"
	reject  = "reject"
)

// Callback is the body of a reviewing system's answer.
type Callback struct {
	ApprovalID string `json:"approval_id"`
	Resolution string `json:"resolution"` // approve or reject
	Reviewer   string `json:"reviewer"`
	Comment    string `json:"comment"`
}

// NewCallbackHandler resolves holds for whoever signs with the secret, which
// must differ from the one that receivers of webhooks know. It needs no key.
//
// It answers 200 with {"approval_id","state"}, or with {"error":{"code","message"}}.
// A message acts at most once: a repeat changes nothing.
func NewCallbackHandler(service *approvals.Service, secret string) (http.Handler, error) {
	verifier, err := newSigner(secret)
	if err != nil {
		return nil, fmt.Errorf("callback secret: %w", err)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		resolution, err := readCallback(w, r, verifier)
		if err != nil {
			refuse(w, err)
			return
		}
		approval, _, err := service.Resolve(r.Context(), resolution)
		if err != nil {
			refuse(w, err)
			return
		}
		respond(w, http.StatusOK, map[string]string{"approval_id": approval.ID, "state": approval.State.String()})
	}), nil
}

var (
	errMethod    = errors.New("a callback must be a POST")
	errTooLarge  = errors.New("a callback may have 64 KiB")
	errSignature = errors.New("the signature does not hold")
)

func readCallback(w http.ResponseWriter, r *http.Request, verifier *standardwebhooks.Webhook) (none approvals.Resolution, err error) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return none, errMethod
	}
	body, err := readBody(w, r)
	if err != nil {
		return none, err
	}
	if err := verifier.Verify(body, r.Header); err != nil {
		return none, fmt.Errorf("%w: %w", errSignature, err)
	}
	var c Callback
	if err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\uFEFF")), &c, json.RejectUnknownMembers(true)); err != nil {
		return none, fmt.Errorf("%w: %w", approvals.ErrInvalid, err)
	}
	if c.Resolution = strings.ToLower(c.Resolution); c.ApprovalID == "" || c.Resolution != approve && c.Resolution != reject {
		return none, fmt.Errorf(`%w: a callback needs an approval_id, and a resolution of "approve" or "reject"`, approvals.ErrInvalid)
	}
	signedAt, err := strconv.ParseInt(r.Header.Get(standardwebhooks.HeaderWebhookTimestamp), 10, 64)
	return approvals.Resolution{
		ID: c.ApprovalID, Approve: c.Resolution == approve, Reviewer: cmp.Or(c.Reviewer, "callback"), Comment: c.Comment,
		MessageID: r.Header.Get(standardwebhooks.HeaderWebhookID), SignedAt: time.Unix(signedAt, 0),
	}, err
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	// A writer that takes no deadline leaves the bound to its server.
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(callbackReadTimeout))
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxCallback))
	if errors.As(err, new(*http.MaxBytesError)) {
		return nil, errTooLarge
	} else if err != nil {
		return nil, fmt.Errorf("%w: reading the body: %w", approvals.ErrInvalid, err)
	}
	_ = connection.SetReadDeadline(time.Time{})
	return body, nil
}

var refusals = []struct {
	err    error
	status int
	code   string
}{
	{errMethod, http.StatusMethodNotAllowed, "method_not_allowed"},
	{errTooLarge, http.StatusRequestEntityTooLarge, "too_large"},
	{errSignature, http.StatusUnauthorized, "invalid_signature"},
	{approvals.ErrInvalid, http.StatusBadRequest, "invalid_callback"},
	{approvals.ErrNotFound, http.StatusNotFound, "not_found"},
	{approvals.ErrContradiction, http.StatusConflict, "already_resolved"},
	{approvals.ErrExpired, http.StatusConflict, "approval_expired"},
	{approvals.ErrReplayed, http.StatusConflict, "replayed"},
}

func refuse(w http.ResponseWriter, err error) {
	// What the store says stays here, as it may name hosts.
	status, code, message := http.StatusServiceUnavailable, "store_unavailable", "the store is unavailable; try again"
	for _, refusal := range refusals {
		if errors.Is(err, refusal.err) {
			status, code, message = refusal.status, refusal.code, strings.ToValidUTF8(err.Error(), "\uFFFD")
		}
	}
	respond(w, status, map[string]any{"error": map[string]string{"code": code, "message": message}})
}

func respond(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body, json.Deterministic(true)) // the caller has gone
}
