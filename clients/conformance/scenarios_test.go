package conformance

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
	"github.com/toolgate/toolgate/internal/testcert"
	"github.com/toolgate/toolgate/internal/testenv"
)

// scenario is an entry of testdata/scenarios.yaml. In its options and variables,
// $ADDRESS, $KEY, $CERT and $CERT_KEY stand for those of the test.
type scenario struct {
	Name    string
	Command command `yaml:",inline"`
	// Server is down, hung, tls, own (one that may be restarted), spends_token or loses_redemption.
	Server string
	// Answer is a DecideResponse to give in place of the server's.
	Answer string
	// WhileWaiting is what happens once the call is held: approve, reject, revoke (the key) or restart.
	WhileWaiting []string `yaml:"while_waiting"`
	// Earlier is the same, for the hold of an identical call made before.
	Earlier []string
	Want    struct {
		Outcome, Arguments, Verdict string
		ReasonCode                  string `yaml:"reason_code"`
		// Message is a part of the message.
		Message string
	}
}

// deployment is a real server with an agent's key.
type deployment struct {
	*servertest.Server
	key *toolgatev1.CreateKeyResponse
}

var policyFlags = []string{"--policy", "testdata/policy.yaml", "--policy", "testdata/shadow.yaml"}

func deploy(t testing.TB) deployment {
	server := servertest.Start(t, servertest.Config{Args: policyFlags})
	keys := toolgatev1.NewKeyServiceClient(server.Dial(servertest.AdminKey))
	return deployment{server, must(keys.CreateKey(t.Context(), &toolgatev1.CreateKeyRequest{Name: "agent", Role: toolgatev1.Role_ROLE_AGENT}))}
}

func TestScenarios(t *testing.T) {
	t.Parallel()
	var scenarios []scenario
	decoder := yaml.NewDecoder(bytes.NewReader(must(os.ReadFile("testdata/scenarios.yaml"))))
	decoder.KnownFields(true)
	if err := decoder.Decode(&scenarios); err != nil {
		t.Fatal(err)
	}
	identity := testcert.New(t)
	forEachRunner(t, func(t *testing.T, r *runner) {
		shared := deploy(t)
		for _, s := range scenarios {
			t.Run(s.Name, func(t *testing.T) {
				stage := &stage{t: t, deployment: shared, identity: identity}
				stage.set(s)
				stage.play(r, s)
			})
		}
	})
}

// stage is what one scenario runs on.
type stage struct {
	t *testing.T
	deployment
	identity testcert.Identity
	// address is where the client is sent.
	address string
	relay   *relay
	meddler *meddler
}

func (st *stage) set(s scenario) {
	t := st.t
	st.address = st.Addr
	switch s.Server {
	case "":
		if s.Answer != "" {
			st.meddler = &meddler{answer: new(toolgatev1.DecideResponse)}
			if err := protojson.Unmarshal([]byte(s.Answer), st.meddler.answer); err != nil {
				t.Fatal(err)
			}
			st.address = st.meddler.start(t)
		}
	case "down":
		st.address = refusingAddress(t)
	case "hung":
		st.deployment = deploy(t)
		st.address = st.Addr
		testenv.Hang(t, st.Pid())
	case "tls":
		flags := []string{"--tls-cert", st.identity.CertFile, "--tls-key", st.identity.KeyFile, "--tls-client-ca", st.identity.CertFile}
		st.deployment = deployment{Server: servertest.Start(t, servertest.Config{Args: append(flags, policyFlags...)})}
		st.address = st.Addr
	case "own":
		st.deployment = deploy(t)
		st.relay = startRelay(t, st.Addr)
		st.address = st.relay.address
	case "spends_token", "loses_redemption":
		st.meddler = &meddler{server: st.Dial(st.key.GetSecret()), spendsToken: s.Server == "spends_token", losesRedemption: s.Server == "loses_redemption"}
		st.address = st.meddler.start(t)
	default:
		t.Fatalf("no such server: %s", s.Server)
	}
}

// command fills in what the scenario leaves to the test.
func (st *stage) command(s scenario) command {
	expand := strings.NewReplacer("$ADDRESS", st.address, "$KEY", st.key.GetSecret(), "$CERT_KEY", st.identity.KeyFile, "$CERT", st.identity.CertFile).Replace
	c := s.Command
	c.Arguments = cmp.Or(c.Arguments, `{"n":1}`)
	c.Options = map[string]any{"server": "$ADDRESS", "key": "$KEY", "agent_id": "agent", "run_id": s.Name, "timeout_ms": 30_000, "approval_wait_ms": 120_000}
	maps.Copy(c.Options, s.Command.Options)
	for name, value := range c.Options {
		if text, ok := value.(string); ok {
			c.Options[name] = expand(text)
		}
	}
	c.Env, c.Scope = map[string]string{}, map[string]string{}
	maps.Copy(c.Scope, s.Command.Scope)
	for name, value := range s.Command.Env {
		c.Env[name] = expand(value)
	}
	return c
}

func (st *stage) play(r *runner, s scenario) {
	t, c := st.t, st.command(s)
	agentID, runID := cmp.Or(c.Scope["agent_id"], "agent"), cmp.Or(c.Scope["run_id"], s.Name)
	if s.Earlier != nil {
		request := &toolgatev1.DecideRequest{ToolName: c.Tool, ArgumentsJson: c.Arguments, AgentId: agentID, RunId: runID}
		st.act(s.Earlier, must(toolgatev1.NewDecisionServiceClient(st.Dial(st.key.GetSecret())).Decide(t.Context(), request)).GetApprovalId())
	}
	var held string
	got := r.carryOut(t, c, func(id string) { held = id; st.act(s.WhileWaiting, id) })

	want := s.Want
	if got.Outcome != want.Outcome || got.verdict() != want.Verdict || !strings.Contains(got.Message, want.Message) ||
		got.ReasonCode != cmp.Or(want.ReasonCode, got.ReasonCode) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if want.Outcome != "misconfigured" && strings.Contains(got.Message, "127.0.0.1") {
		t.Errorf("the model is told the address: %s", got.Message)
	}
	checkRuns(t, got, cmp.Or(want.Arguments, c.Arguments))
	if st.meddler != nil && !reflect.DeepEqual(st.meddler.last.Load().CostCents, c.CostCents) {
		t.Errorf("the cost is wrong in %v", st.meddler.last.Load())
	}
	if s.WhileWaiting == nil {
		return
	}
	if st.meddler != nil && st.meddler.redemptions.Load() != 1 {
		t.Errorf("the token was sent %d times", st.meddler.redemptions.Load())
	}
	hold := must(st.approvals().GetApproval(t.Context(), &toolgatev1.GetApprovalRequest{ApprovalId: held})).GetApproval()
	if hold.GetAgentId() != agentID || hold.GetRunId() != runID {
		t.Errorf("the hold is that of the agent %q in the run %q", hold.GetAgentId(), hold.GetRunId())
	}
	if used := hold.GetState() == toolgatev1.ApprovalState_APPROVAL_STATE_USED; used != (want.Outcome == "ran" || st.meddler != nil) {
		t.Errorf("the hold ends as %v", hold.GetState())
	}
}

func (st *stage) approvals() toolgatev1.ApprovalServiceClient {
	return toolgatev1.NewApprovalServiceClient(st.Dial(servertest.AdminKey))
}

func (st *stage) act(actions []string, approvalID string) {
	ctx := st.t.Context()
	for _, action := range actions {
		switch action {
		case "approve", "reject":
			resolution := toolgatev1.Resolution(toolgatev1.Resolution_value["RESOLUTION_"+strings.ToUpper(action)])
			must(st.approvals().ResolveApproval(ctx, &toolgatev1.ResolveApprovalRequest{ApprovalId: approvalID, Resolution: resolution, Comment: "not on a Friday"}))
		case "revoke":
			must(toolgatev1.NewKeyServiceClient(st.Dial(servertest.AdminKey)).RevokeKey(ctx, &toolgatev1.RevokeKeyRequest{KeyId: st.key.GetKey().GetKeyId()}))
		case "restart":
			st.relay.switchTo("")
			st.Server = st.Restart()
			st.relay.switchTo(st.Addr)
		default:
			st.t.Errorf("no such action: %s", action)
		}
	}
}

// checkRuns wants one run with these arguments if the outcome is "ran", and otherwise none.
func checkRuns(t *testing.T, got report, arguments string) {
	t.Helper()
	switch {
	case got.Outcome != "ran" && len(got.Runs) == 0:
	case got.Outcome != "ran" || len(got.Runs) != 1 || !sameArguments(got.Runs[0], arguments):
		t.Errorf("the outcome is %s, and the tool ran with %q; the arguments decided are %s", got.Outcome, got.Runs, arguments)
	}
}

func sameArguments(a, b string) bool {
	digestA, okA := engine.ArgumentsDigest(a)
	digestB, okB := engine.ArgumentsDigest(b)
	return a == b || okA && okB && digestA == digestB
}
