package screen

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"google.golang.org/grpc/status"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/strictjson"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/server/llm"
	"github.com/toolgate/toolgate/server/load"
	"github.com/toolgate/toolgate/server/pipeline"
	"github.com/toolgate/toolgate/server/wire"
)

// The routes.
const (
	RequestRoute  = "POST /v1/screen/request"
	ResponseRoute = "POST /v1/screen/response"
)

// ServeRequest answers RequestRoute.
func ServeRequest(p *pipeline.Pipeline, caller *keys.Caller, w http.ResponseWriter, r *http.Request) {
	s, body := open(p, caller, w, r)
	if s == nil {
		return
	}
	decisions := s.Request(r.Context(), strictjson.Read(body))
	if stopped := Stopped(decisions); stopped != nil {
		deny(w, http.StatusBadRequest, stopped...)
		return
	}
	answer := requestAnswer{Allowed: true, Decisions: make([]decisionJSON, len(decisions))}
	for i, decision := range decisions {
		answer.Decisions[i] = toJSON(decision)
	}
	write(w, answer)
}

// ServeResponse answers ResponseRoute.
func ServeResponse(p *pipeline.Pipeline, caller *keys.Caller, w http.ResponseWriter, r *http.Request) {
	s, body := open(p, caller, w, r)
	if s == nil {
		return
	}
	answer := responseAnswer{Allowed: true, Decisions: []decisionJSON{}, ToolResults: []any{}}
	calls, err := llm.Calls(body)
	if err != nil {
		decision := s.Unreadable(r.Context(), err)
		if !decision.GetAllowed() {
			deny(w, http.StatusBadRequest, decision)
			return
		}
		answer.Decisions = append(answer.Decisions, toJSON(decision))
	}
	requests := make([]pipeline.Request, len(calls))
	for i, call := range calls {
		requests[i] = s.request(call.Tool, call.Arguments, engine.Response)
	}
	for i, response := range p.DecideBatch(r.Context(), caller, requests) {
		call := &calls[i]
		decision := toJSON(Decision{pipeline.Clip(call.Name), response})
		decision.CallID, decision.Choice = call.ID, call.Choice
		answer.Decisions, answer.Allowed = append(answer.Decisions, decision), answer.Allowed && decision.Allowed
		if failure := decision.GetError(); failure != nil {
			answer.ToolResults = append(answer.ToolResults, call.Results(failure.GetMessage())...)
		}
	}
	write(w, answer)
}

type requestAnswer struct {
	Allowed   bool           `json:"allowed"`
	Decisions []decisionJSON `json:"decisions"`
}

type responseAnswer struct {
	// Allowed says that every call may run exactly as sent.
	Allowed     bool           `json:"allowed"`
	Decisions   []decisionJSON `json:"decisions"`
	ToolResults []any          `json:"tool_results"`
}

// decisionJSON is a DecideResponse under its proto names, with the call that it answers.
type decisionJSON struct {
	ToolName      string `json:"tool_name"`
	CallID        string `json:"call_id,omitempty"`
	Choice        int    `json:"choice,omitempty"`
	Allowed       bool   `json:"allowed"`
	Verdict       string `json:"verdict"`
	ShadowVerdict string `json:"shadow_verdict,omitempty"`
	*toolgatev1.DecideResponse
}

func toJSON(d Decision) decisionJSON {
	out := decisionJSON{ToolName: d.Tool, Allowed: d.GetAllowed(), Verdict: d.GetVerdict().String(), DecideResponse: d.DecideResponse}
	if shadow := d.GetShadowVerdict(); shadow != toolgatev1.Verdict_VERDICT_UNSPECIFIED {
		out.ShadowVerdict = shadow.String()
	}
	return out
}

// open reads the query and the body. If it returns nil, it has answered.
func open(p *pipeline.Pipeline, caller *keys.Caller, w http.ResponseWriter, r *http.Request) (*Screen, []byte) {
	s := &Screen{Pipeline: p, Caller: caller, Base: pipeline.Request{RedeemApproved: true}}
	if err := readQuery(r.URL.RawQuery, &s.Base); err != nil {
		deny(w, http.StatusBadRequest, Refusal(pipeline.CodeUnreadableRequest, err.Error()))
		return nil, nil
	}
	if !caller.MayName(s.Base.Policy) {
		deny(w, http.StatusForbidden, Refusal(pipeline.CodeWrongPolicy, pipeline.WrongPolicy(caller, &s.Base)))
		return nil, nil
	}
	err := CheckEncoding(strings.Join(r.Header["Content-Encoding"], ","), strings.Join(r.Header["Content-Type"], ","))
	var body []byte
	if err == nil {
		body, err = io.ReadAll(r.Body) // The server has bounded it.
	}
	if load.IsRefusal(err) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusServiceUnavailable)
		_, _ = w.Write(Denial(Overloaded(err)))
		return nil, nil
	}
	if _, tooLarge := errors.AsType[load.TooLargeError](err); tooLarge {
		s.Base.Refuse(engine.CodeTooLarge, fmt.Sprintf("the body is over %d MiB", wire.MaxMessageBytes>>20))
	} else if err != nil {
		s.Base.Refuse(pipeline.CodeUnreadableRequest, "the body cannot be checked: "+err.Error())
	}
	if err != nil {
		return s, nil // No body is unreadable too, and the first cause is kept.
	}
	return s, body
}

// readQuery refuses what it does not know: a misspelt policy must not mean the default one.
func readQuery(query string, base *pipeline.Request) error {
	values, err := url.ParseQuery(query)
	if err != nil {
		return fmt.Errorf("the query cannot be read: %w", err)
	}
	fields := map[string]*string{"policy": &base.Policy, "agent_id": &base.AgentID, "run_id": &base.RunID}
	for name, value := range values {
		if fields[name] == nil || len(value) > 1 {
			return fmt.Errorf("the query parameter %q is unknown or repeated: there are policy, agent_id and run_id", pipeline.Clip(name))
		}
		*fields[name] = value[0]
	}
	return nil
}

// CheckEncoding fails if headers tell the receiver to read a body as anything
// but plain UTF-8. Repeated headers are joined by commas.
func CheckEncoding(contentEncoding, contentType string) error {
	if contentEncoding != "" && !strings.EqualFold(contentEncoding, "identity") {
		return errors.New("it has a Content-Encoding: send it uncompressed")
	}
	rest := strings.ToLower(contentType)
	for {
		var found bool
		if _, rest, found = strings.Cut(rest, "charset"); !found {
			return nil
		}
		charset := rest
		if end := strings.IndexAny(rest, ";,"); end >= 0 {
			charset = rest[:end]
		}
		if charset = strings.Trim(charset, `=" `); charset != "utf-8" && charset != "utf8" {
			return errors.New("its Content-Type names a charset other than UTF-8")
		}
	}
}

// CodeOverloaded is the reason code of a request that was shed.
const CodeOverloaded = "overloaded"

// Overloaded is the refusal of a request that was shed. Shadow mode does not spare it, since no policy was read.
func Overloaded(err error) Decision {
	shed, _ := errors.AsType[interface {
		error
		GRPCStatus() *status.Status
	}](err)
	decision := Refusal(CodeOverloaded, shed.GRPCStatus().Message())
	decision.Error.Message, decision.Error.SkipRetry = decision.Reason, false
	return decision
}

func deny(w http.ResponseWriter, code int, stopped ...Decision) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set(NoRetryHeader, "false")
	w.WriteHeader(code)
	_, _ = w.Write(Denial(stopped...))
}

func write(w http.ResponseWriter, answer any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // Only the connection can fail.
}
