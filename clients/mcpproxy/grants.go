package mcpproxy

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"

	toolgate "github.com/toolgate/toolgate/clients/go"
	"github.com/toolgate/toolgate/internal/mcpmessage"
	"github.com/toolgate/toolgate/internal/strictjson"
)

const (
	maxGrants = 64
	maxRounds = 16
	grantLife = 10 * time.Minute
)

type digest = [sha256.Size]byte

func digestOf(call *mcpmessage.Call) digest {
	return sha256.Sum256(fmt.Appendf(nil, "%q%s", call.Name, call.Arguments.Raw()))
}

// approval is a yes that cannot be had twice: a reviewer's, whose token is spent, or that of a budget, which has counted the call.
type approval struct {
	call   digest
	permit toolgate.Permit
	// The rest is set when the server asks for input.
	rounds  int
	state   digest
	expires time.Time
}

// grants carries an approval over input_required, after which a client sends its call again.
// Each such answer lets one call through, so an approval still gives at most one complete result.
type grants struct {
	mu   sync.Mutex
	open []*approval
}

func stateOf(object strictjson.Object) digest {
	return sha256.Sum256([]byte(object.Get("requestState").Text()))
}

// note looks at the result of an approved call.
func (g *grants) note(granted *approval, result strictjson.Object) {
	if result.Get("resultType").Text() != "input_required" || granted.rounds == maxRounds {
		return
	}
	granted.rounds++
	granted.state, granted.expires = stateOf(result), time.Now().Add(grantLife)
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open = append(g.open, granted); len(g.open) > maxGrants {
		g.open = slices.Delete(g.open, 0, 1)
	}
}

// take returns the approval of the call that this one goes on with, or nil.
func (g *grants) take(m *message) *approval {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.open = slices.DeleteFunc(g.open, func(a *approval) bool { return time.Now().After(a.expires) })
	if len(g.open) == 0 {
		return nil
	}
	doc := strictjson.Read(m.line)
	params := doc.Root().Object().Get("params").Object()
	goesOn := params.Get("requestState").Present() || params.Get("inputResponses").Present()
	call, state := digestOf(&m.Call), stateOf(params)
	i := slices.IndexFunc(g.open, func(a *approval) bool { return a.call == call && a.state == state })
	if i < 0 || !goesOn || doc.Err() != nil {
		return nil
	}
	granted := g.open[i]
	g.open = slices.Delete(g.open, i, i+1)
	return granted
}
