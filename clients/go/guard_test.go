package toolgate

import (
	"context"
	"encoding/json"
	"errors"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

// What all clients do is tested in ../conformance. These tests are of Go's own values.

// inProcess is a decider with no server behind it.
type inProcess func(*toolgatev1.DecideRequest) *toolgatev1.DecideResponse

func (decide inProcess) Decide(_ context.Context, request *toolgatev1.DecideRequest, _ ...grpc.CallOption) (*toolgatev1.DecideResponse, error) {
	return decide(request), nil
}

// redacting returns a client whose decider calls meanwhile, and redacts "secret" so many times, or with -1 everywhere.
func redacting(times int, meanwhile func()) *Client {
	return &Client{Gate: Gate{Decisions: inProcess(func(request *toolgatev1.DecideRequest) *toolgatev1.DecideResponse {
		meanwhile()
		if sent := request.GetArgumentsJson(); strings.Contains(sent, "secret") {
			return &toolgatev1.DecideResponse{Verdict: toolgatev1.Verdict_VERDICT_SANITIZE, SanitizedArgumentsJson: strings.Replace(sent, "secret", "[redacted]", times)}
		}
		return &toolgatev1.DecideResponse{Verdict: toolgatev1.Verdict_VERDICT_ALLOW, Allowed: true}
	})}}
}

// through returns what a tool is given, when the decider calls meanwhile and redacts "secret".
func through[In any](t *testing.T, in In, meanwhile func()) (In, error) {
	return given(t, redacting(-1, meanwhile), in)
}

func given[In any](t *testing.T, client *Client, in In) (In, error) {
	return Guard(client, "tool", func(_ context.Context, given In) (In, error) { return given, nil })(t.Context(), in)
}

type embedded struct{ Tags []string }

type letter struct {
	embedded
	To      *string
	Extra   map[string]any
	At      time.Time
	Bytes   []byte
	Tenant  string `json:"-"`
	private int
}

func newLetter(text string) *letter {
	return &letter{
		embedded: embedded{[]string{text}}, To: &text, At: time.Unix(1, 0), Bytes: []byte{0xff}, Tenant: "secret", private: 7,
		Extra: map[string]any{"float": 1.0, "int": int64(1<<53 + 1), "number": json.Number("1.50"), "list": []any{text, nil, [1]string{text}}},
	}
}

func TestGuardKeepsTypesAndIgnoresLaterChanges(t *testing.T) {
	for sent, decided := range map[string]string{"plain": "plain", "a <secret>": "a <[redacted]>"} {
		in := newLetter(sent)
		if got, err := through(t, in, func() {}); err != nil || !reflect.DeepEqual(got, newLetter(decided)) || !reflect.DeepEqual(in, newLetter(sent)) {
			t.Errorf("the tool got %+v, %v, and the caller has %+v", got, err, in)
		}
		got, err := through(t, in, func() { *in.To, in.Tags[0], in.Bytes[0], in.Extra["list"].([]any)[0] = "x", "x", 0, "x" })
		if err != nil || !reflect.DeepEqual(got, newLetter(decided)) {
			t.Errorf("after a change, the tool got %+v, %v", got, err)
		}
	}
}

func TestGuardDecodesTypesThatEncodeThemselves(t *testing.T) {
	raw, err := through(t, json.RawMessage(`{"a": "secret", "n": 9007199254740993}`), func() {})
	if err != nil || string(raw) != `{"a":"[redacted]","n":9007199254740993}` {
		t.Errorf("got %s, %v", raw, err)
	}
	in := struct{ N *big.Int }{big.NewInt(5)}
	if got, err := through(t, in, func() { in.N.SetInt64(6) }); err != nil || got.N.Int64() != 5 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestSanitizingKeepsWhatJSONDoesNotCarry(t *testing.T) {
	type parcel struct {
		First   string
		Raw     json.RawMessage
		Letters []*letter
		ByName  map[string]letter
		Any     any
		DryRun  bool `json:"-"`
	}
	pack := func(first, raw, rest string) parcel {
		return parcel{first, json.RawMessage(`"` + raw + `"`), []*letter{newLetter(rest)}, map[string]letter{rest: *newLetter(rest)}, newLetter(rest), true}
	}
	for name, test := range map[string]struct {
		times    int
		in, want parcel
	}{
		"inside a type that encodes itself": {-1, pack("a", "secret", "b"), pack("a", "[redacted]", "b")},
		"in one of the places with a text":  {1, pack("secret", "a", "secret"), pack("[redacted]", "a", "secret")},
	} {
		before := string(test.in.Raw)
		got, err := given(t, redacting(test.times, func() {}), test.in)
		if err != nil || !reflect.DeepEqual(got, test.want) || string(test.in.Raw) != before {
			t.Errorf("%s: the tool got %+v, %v", name, got, err)
		}
	}
}

// stubborn reads any text as the same one.
type stubborn struct{ text string }

func (s stubborn) MarshalText() ([]byte, error) { return []byte(s.text), nil }

func (s *stubborn) UnmarshalText([]byte) error {
	s.text = "never decided"
	return nil
}

func TestGuardBlocksARedactionThatATypeWouldChange(t *testing.T) {
	if got, err := through(t, struct{ To stubborn }{stubborn{"secret"}}, func() {}); !errors.Is(err, ErrBlocked) {
		t.Errorf("the tool got %+v, %v", got, err)
	}
}

func TestAStopInsideAToolIsItsOwnError(t *testing.T) {
	inner := unsendable(errNotUnicode)
	tool := GuardText(redacting(-1, func() {}), "tool", func(context.Context, struct{}) (string, error) { return "", inner })
	if got, err := tool(t.Context(), struct{}{}); got != "" || !errors.Is(err, inner) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestGuardBlocksTextThatJSONWouldChange(t *testing.T) {
	for _, in := range []any{map[string]string{"a": "\xff"}, map[string]int{"\xff": 1}, json.RawMessage("{\"a\":\"\xff\"}")} {
		if _, err := through(t, in, func() { t.Error("the call was sent") }); !errors.Is(err, ErrBlocked) {
			t.Errorf("%q: got %v", in, err)
		}
	}
}

func TestGateWithNoApprovalsStopsAHeldCall(t *testing.T) {
	held := &toolgatev1.DecideResponse{Verdict: toolgatev1.Verdict_VERDICT_PENDING_APPROVAL, ApprovalId: "id"}
	gate := Gate{Decisions: inProcess(func(*toolgatev1.DecideRequest) *toolgatev1.DecideResponse { return held })}
	_, err := gate.Authorize(t.Context(), &toolgatev1.DecideRequest{ToolName: "tool"}, nil)
	if stop, ok := errors.AsType[*Stop](err); !ok || !errors.Is(err, ErrApprovalPending) || stop.Decision != held || stop.Message == "" {
		t.Errorf("got %v", err)
	}
}

func TestAddressesGetTheirDefaultPorts(t *testing.T) {
	for address, want := range map[string]string{
		"gate.test": "gate.test:7411", "http://gate.test/": "gate.test:80", "HTTPS://gate.test": "gate.test:443",
		"[::1]": "[::1]:7411", "https://[::1]:8": "[::1]:8",
	} {
		got, secure, err := Endpoint{Server: address}.target()
		if err != nil || got != want || secure != strings.HasPrefix(strings.ToLower(address), "https") {
			t.Errorf("%s: got %s, %t, %v", address, got, secure, err)
		}
	}
}
