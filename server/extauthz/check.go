package extauthz

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"google.golang.org/grpc/metadata"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/internal/mcpmessage"
	"github.com/toolgate/toolgate/internal/strictjson"
	"github.com/toolgate/toolgate/server/llm"
	"github.com/toolgate/toolgate/server/screen"
	"github.com/toolgate/toolgate/server/wire"
)

// check is one request on its way to an answer.
type check struct {
	screen.Screen
	request    wire.CheckRequest
	toolPrefix string
}

// configure takes each setting from the route if it has it, else from the call's metadata.
func (c *check) configure(sent metadata.MD) {
	c.Base.Policy = cmp.Or(c.request.Policy, strings.Join(sent["policy"], ","))
	c.Base.AgentID, c.Base.RunID = cmp.Or(c.request.Subject, c.request.Principal), c.request.RunID
	c.Base.CannotRewrite, c.Base.RedeemApproved = true, true
	c.toolPrefix = cmp.Or(c.request.ToolPrefix, strings.Join(sent["tool_prefix"], ","))
	if c.toolPrefix != "" && !strings.ContainsAny(c.toolPrefix[len(c.toolPrefix)-1:], "._-/:") {
		c.toolPrefix += "."
	}
}

// decide goes by the body alone: a path, a content type and Mcp-Name are the client's word.
func (c *check) decide(ctx context.Context) *wire.CheckResponse {
	body, err := wholeBody(&c.request)
	if err != nil {
		return c.llmAnswer(c.Unreadable(ctx, err))
	}
	if len(body) == 0 {
		return c.pass(nil)
	}
	doc := strictjson.Read(body)
	switch {
	case doc.Err() != nil:
		return c.llmAnswer(c.Unreadable(ctx, doc.Err()))
	case mcpmessage.Claims(doc) || doc.Err() != nil: // A fault here is in a key of JSON-RPC.
		return c.decideMCP(ctx, doc)
	case !llm.Claims(doc.Root().Object()):
		doc.Fail("it is neither an MCP message nor an OpenAI or Anthropic request")
	}
	return c.llmAnswer(c.Request(ctx, doc)...)
}

func (c *check) decideMCP(ctx context.Context, doc *strictjson.Document) *wire.CheckResponse {
	message, err := mcpmessage.FromDocument(doc)
	switch {
	case err != nil:
	case message.Kind == mcpmessage.Batch && message.HasCall():
		err = errors.New("it is a batch with a tools/call in it: send each call by itself")
	case message.Kind != mcpmessage.Batch && llm.Claims(doc.Root().Object()):
		err = errors.New("it is both an MCP message and an LLM request")
	default:
		err = doc.Err()
	}
	if err != nil {
		return c.mcpAnswer(&message, c.Unreadable(ctx, err))
	}
	if message.Kind != mcpmessage.ToolCall {
		return c.pass(nil)
	}
	request := c.Base
	request.Call = engine.Call{Tool: mcpmessage.Qualify(c.toolPrefix, message.Call.Name), Arguments: string(message.Call.Arguments.Raw())}
	return c.mcpAnswer(&message, screen.Decision{Tool: request.Tool, DecideResponse: c.Pipeline.Decide(ctx, c.Caller, &request)})
}

// wholeBody returns all that the upstream will read, which may be nothing, or why that is not known.
func wholeBody(r *wire.CheckRequest) ([]byte, error) {
	body := r.RawBody
	if len(body) == 0 {
		body = r.Body
	}
	isWhole := r.PartialBody == "false"
	switch {
	case r.Upgrade != "" || r.Method == http.MethodConnect:
		return nil, errors.New("the request opens a WebSocket or a tunnel, whose messages the gateway does not show")
	case len(body) == 0 && takesNoBody(r.Method) && r.Size <= 0 && r.TransferEncoding == "" && cmp.Or(r.ContentLength, "0") == "0":
		return nil, nil
	case len(body) == 0:
		return nil, errors.New("it is empty, or the gateway did not send it: set with_request_body in the ext_authz filter")
	case len(r.Body) > 0 && !bytes.Equal(r.Body, body):
		return nil, errors.New("the gateway sent two different bodies")
	case r.PartialBody != "" && !isWhole,
		r.ContentLength != "" && !isLength(r.ContentLength, len(body)),
		// Behind Envoy's decompressor there is no length, and the size is that of the compressed body.
		r.Size > int64(len(body)) && (r.ContentLength != "" || !isWhole),
		r.Size < 0 && r.ContentLength == "" && !isWhole:
		return nil, errors.New("the gateway sent only a part of it: raise max_request_bytes in the ext_authz filter")
	case r.TransferEncoding != "" && !strings.EqualFold(r.TransferEncoding, "chunked"):
		return nil, errors.New("it has a Transfer-Encoding other than chunked")
	}
	return body, screen.CheckEncoding(r.ContentEncoding, r.ContentType)
}

func isLength(header string, length int) bool {
	stated, err := strconv.Atoi(header)
	return err == nil && stated == length
}

func takesNoBody(method string) bool {
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodDelete || method == http.MethodOptions
}
