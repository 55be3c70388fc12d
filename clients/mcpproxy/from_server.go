package mcpproxy

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	toolgate "github.com/toolgate/toolgate/clients/go"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/mcpmessage"
	"github.com/toolgate/toolgate/internal/strictjson"
)

const progressMethod = "notifications/progress"

func (p *proxy) fromServer(line []byte) {
	doc := strictjson.Read(line)
	m, err := mcpmessage.FromDocument(doc)
	switch {
	case err != nil:
		p.fromServerUnread(line, err)
	case m.Kind == mcpmessage.Batch:
		for item := range doc.Root().Items() {
			p.fromServer(item.Raw())
		}
	case m.Kind == mcpmessage.Response:
		request, mayBeList := p.requests.removeAnswered(m.ID)
		if mayBeList {
			line = p.hideTools(line, &m, doc, request != nil && request.isList)
		}
		if request == nil {
			p.toClient(line)
			return
		}
		if granted := request.approval.Load(); granted != nil {
			p.grants.note(granted, m.Result.Object())
		}
		p.answer(request, line)
	case m.Method == progressMethod:
		p.toClient(p.continueProgress(line, m.Params.Object()))
	default:
		p.toClient(line)
	}
}

// fromServerUnread leaves it to the client what to make of, say, a NaN, except in a list of tools.
func (p *proxy) fromServerUnread(line []byte, why error) {
	if line[0] != '{' {
		p.Logger.Warn("the MCP server wrote a line that is no message", "line", string(line))
		return
	}
	id, isResponse := outlineOf(line).identify()
	if !isResponse {
		p.toClient(line)
		return
	}
	request, _ := p.requests.removeAnswered(id)
	switch {
	case request == nil:
		p.toClient(line)
	case request.isList:
		p.answer(request, p.withholdList(id, why))
	default:
		p.answer(request, line)
	}
}

// dropOversize stands in for a server's message that was too long to keep.
func dropOversize(message *outline) (substitute []byte) {
	id, isResponse := message.identify()
	if !isResponse {
		id = nil
	}
	return internalError(id, fmt.Sprintf("Toolgate dropped a message from the MCP server: %v.", errTooLong))
}

// continueProgress adds to the server's figures, since progress must rise from where a hold's notifications left it.
func (p *proxy) continueProgress(line []byte, params strictjson.Object) []byte {
	offset := p.requests.progressOffset(params.Get("progressToken").Raw())
	if offset == 0 {
		return line
	}
	var edits []edit
	for _, value := range []strictjson.Value{params.Get("progress"), params.Get("total")} {
		if number, err := strconv.ParseFloat(string(value.Raw()), 64); err == nil {
			edits = append(edits, edit{value, strconv.AppendFloat(nil, number+float64(offset), 'f', -1, 64)})
		}
	}
	return splice(line, edits...)
}

// hideTools takes the denied tools out of one page of a list. Any other response comes back as it is.
func (p *proxy) hideTools(line []byte, m *mcpmessage.Message, doc *strictjson.Document, isList bool) []byte {
	result := m.Result.Object()
	list, scope := result.Get("tools"), result.Get("cacheScope")
	if !isList && list.Kind() != '[' {
		return line
	}
	tools := slices.Collect(list.Items())
	if err := doc.Err(); err != nil {
		return p.withholdList(m.ID, err)
	}
	shown, err := p.shownOf(tools)
	if err != nil {
		return p.withholdList(m.ID, err)
	}
	var edits []edit
	if len(shown) < len(tools) {
		edits = append(edits, edit{list, slices.Concat([]byte("["), bytes.Join(shown, []byte(",")), []byte("]"))})
	}
	if scope.Present() { // Another caller may be under another policy.
		edits = append(edits, edit{scope, []byte(`"private"`)})
	}
	return splice(line, edits...)
}

func (p *proxy) withholdList(id []byte, why error) []byte {
	p.Logger.Warn("withheld the list of tools", "why", why)
	if mistake := setupMistake(why); mistake != "" {
		return internalError(id, mistake)
	}
	if errors.Is(why, toolgate.ErrUnavailable) {
		return internalError(id, "Toolgate could not decide which tools may be listed. Try again later.")
	}
	return internalError(id, fmt.Sprintf("Toolgate cannot read the MCP server's list of tools: %v.", why))
}

// shownOf returns the tools that some call could get through to.
func (p *proxy) shownOf(tools []strictjson.Value) ([][]byte, error) {
	shown := make([][]byte, len(tools))
	group, ctx := errgroup.WithContext(p.life)
	group.SetLimit(16)
	for i, tool := range tools {
		group.Go(func() error {
			name := strictjson.Read(tool.Raw()).Root().Object().Get("name").Text()
			question := p.question(name)
			question.Surface = toolgatev1.Surface_SURFACE_INBOUND
			_, err := p.Gate.Authorize(ctx, question, nil)
			if errors.Is(err, toolgate.ErrBlocked) && setupMistake(err) == "" {
				p.Logger.Info("hid a tool", "tool", name, "why", err)
				return nil
			}
			shown[i] = tool.Raw()
			return err
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(shown, func(tool []byte) bool { return tool == nil }), err
}
