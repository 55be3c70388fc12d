package mcpproxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	toolgate "github.com/toolgate/toolgate/clients/go"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/mcpmessage"
)

// A held call counts as at least maxHeldBytes/maxHolds, which bounds both their number and their size.
const maxHolds, maxHeldBytes = 256, 256 << 20

func (p *proxy) question(tool string) *toolgatev1.DecideRequest {
	return &toolgatev1.DecideRequest{
		ToolName: mcpmessage.Qualify(p.Name+".", tool),
		Policy:   p.Scope.Policy, AgentId: p.Scope.AgentID, RunId: p.Scope.RunID,
	}
}

// call decides a tools/call, and sends or answers it. It calls stepAside if it has to wait for a reviewer.
func (p *proxy) call(m *message, stepAside func()) {
	if m.request.ctx.Err() != nil {
		return
	}
	if m.arrived.Before(p.outage.at) {
		p.refuse(m, p.outage.stop)
		return
	}

	question := p.question(m.Call.Name)
	granted := p.grants.take(m)
	if granted == nil {
		question.ArgumentsJson = string(m.Call.Arguments.Raw())
	} else { // The whole call would open a new hold. This still stops at an outage, a revoked key or a denied tool.
		question.Surface = toolgatev1.Surface_SURFACE_INBOUND
	}
	gate, wait := *p.Gate, &hold{proxy: p, message: m, stepAside: stepAside}
	if gate.Approvals != nil {
		gate.Approvals = wait
	}
	var ctx context.Context
	ctx, wait.giveUp = context.WithCancel(m.request.ctx)
	permit, err := gate.Authorize(ctx, question, wait.report)
	wait.end()
	if stop, stopped := errors.AsType[*toolgate.Stop](err); stopped {
		if wait.id == "" && (errors.Is(stop, context.DeadlineExceeded) || status.Code(stop.Cause) == codes.DeadlineExceeded) {
			p.outage = outage{time.Now(), stop}
		}
		p.refuse(m, stop)
		return
	}
	if would := permit.Decision.GetShadowVerdict(); would != toolgatev1.Verdict_VERDICT_UNSPECIFIED && would != permit.Decision.GetVerdict() {
		p.Logger.Warn("shadow mode let a call pass", "tool", m.Call.Name, "why", permit.Decision.GetReason())
	}
	if granted != nil {
		permit = granted.permit
	} else if wait.id != "" || permit.Decision.GetCounted() {
		granted = &approval{call: digestOf(&m.Call), permit: permit}
	}
	if permit.Sanitized {
		m.line = splice(m.line, edit{m.Call.Arguments, []byte(permit.ArgumentsJSON)})
	}
	m.request.approval.Store(granted)
	p.toServer(m)
}

// outage is the last decision that timed out. The calls that waited behind it share its
// fate, so that their waits do not add up. Only the call whose turn it is touches it.
type outage struct {
	at   time.Time
	stop *toolgate.Stop
}

func (p *proxy) refuse(m *message, stop *toolgate.Stop) {
	if p.requests.remove(m.request) {
		p.Logger.Warn("stopped a call", "tool", m.Call.Name, "why", stop.Error())
		p.answer(m.request, m.Stop(cmp.Or(setupMistake(stop), stop.MessageWithRetry())))
	}
}

// hold follows one call's wait for a reviewer, as the Gate's source of approvals.
type hold struct {
	*proxy
	message           *message
	stepAside, giveUp func()
	// id is the approval's, and is empty unless the call was held.
	id      string
	waiting bool
	reports int
	release func()
}

// GetApproval first looks without waiting, so that the retry of an approved call keeps its place in line.
func (h *hold) GetApproval(ctx context.Context, poll *toolgatev1.GetApprovalRequest, options ...grpc.CallOption) (*toolgatev1.GetApprovalResponse, error) {
	if h.id == "" {
		h.id = poll.GetApprovalId()
		answer, err := h.Gate.Approvals.GetApproval(ctx, &toolgatev1.GetApprovalRequest{ApprovalId: h.id}, options...)
		isPending := err != nil || answer.GetApproval().GetState() == toolgatev1.ApprovalState_APPROVAL_STATE_PENDING
		if !isPending || poll.GetWait().AsDuration() == 0 {
			return answer, err
		}
		h.begin()
	}
	return h.Gate.Approvals.GetApproval(ctx, poll, options...)
}

// begin gives up at once if too many calls wait. The hold stands, so a retry after approval still passes.
func (h *hold) begin() {
	size := int64(max(len(h.message.line), maxHeldBytes/maxHolds))
	if !h.holdRoom.TryAcquire(size) {
		h.giveUp()
		return
	}
	unwatch := context.AfterFunc(h.attended, h.giveUp)
	h.waiting, h.release = true, func() {
		unwatch()
		h.holdRoom.Release(size)
	}
	h.Logger.Info("a call is waiting for approval", "tool", h.message.Call.Name, "approval_id", h.id)
	h.report(toolgate.Progress{})
	h.stepAside()
}

func (h *hold) report(toolgate.Progress) {
	token := h.message.Call.ProgressToken
	if !h.waiting || token == nil || len(token) > maxID || h.message.request.ctx.Err() != nil {
		return
	}
	h.reports++
	text, _ := jsontext.AppendQuote(nil, "Waiting for a person's approval. The approval id is "+h.id+".")
	h.toClient(fmt.Appendf(nil, `{"jsonrpc":"2.0","method":%q,"params":{"progressToken":%s,"progress":%d,"message":%s}}`, progressMethod, token, h.reports, text))
}

func (h *hold) end() {
	if h.giveUp(); h.waiting {
		h.release()
	}
	if h.reports > 0 {
		h.requests.offsetProgress(h.message.request, h.message.Call.ProgressToken, h.reports+1)
	}
}
