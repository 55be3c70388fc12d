package mcpproxy

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/toolgate/toolgate/internal/mcpmessage"
	"github.com/toolgate/toolgate/internal/strictjson"
)

const (
	versionHeader      = "Mcp-Protocol-Version"
	codeHeaderMismatch = "-32020"
	// These bound what a server's lists can make the proxy keep and do.
	maxMirroredTools, maxMirrorDepth, maxPages = 10_000, 16, 100
)

// nameParameters is the parameter that Mcp-Name repeats, by method.
var nameParameters = map[string]string{
	"tools/call": "name", "prompts/get": "name", "resources/read": "uri",
	"tasks/get": "taskId", "tasks/update": "taskId", "tasks/cancel": "taskId",
}

// mirror is an argument whose schema has x-mcp-header.
type mirror struct {
	header string
	path   []string
}

func (s *remote) headerOf(in session) http.Header {
	header := http.Header{}
	maps.Copy(header, s.Header)
	if in.id != "" {
		header.Set(sessionHeader, in.id)
	}
	if in.version != "" {
		header.Set(versionHeader, in.version)
	}
	return header
}

// headerFor is read from the text that is sent, so a sanitized argument is sanitized in its header too.
func (s *remote) headerFor(in session, m *mcpmessage.Message) http.Header {
	params := m.Params.Object()
	s.mu.Lock()
	defer s.mu.Unlock()
	if named := versionNamedIn(params); named >= firstStateless && m.Method != initializeMethod {
		if in = (session{version: named}); s.session.initialize == nil {
			s.session = in
		}
	}
	header := s.headerOf(in)
	if !in.isStateless() || m.Method == "" {
		return header
	}
	header.Set("Mcp-Method", m.Method)
	if key := nameParameters[m.Method]; key != "" {
		setMirrored(header, "Mcp-Name", params.Get(key))
	}
	if m.Kind == mcpmessage.ToolCall {
		for _, mirror := range s.mirrors[m.Call.Name] {
			argument := strictjson.Read(m.Call.Arguments.Raw()).Root()
			for _, key := range mirror.path {
				argument = argument.Object().Get(key)
			}
			setMirrored(header, "Mcp-Param-"+mirror.header, argument)
		}
	}
	return header
}

// setMirrored repeats a string, a boolean or an integer in a header, and passes over any other value.
func setMirrored(header http.Header, name string, value strictjson.Value) {
	const open, end = "=?base64?", "?="
	switch value.Kind() {
	case '"':
		text := value.Text()
		if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) || strings.TrimSpace(text) != text ||
			strings.HasPrefix(text, open) && strings.HasSuffix(text, end) {
			text = open + base64.StdEncoding.EncodeToString([]byte(text)) + end
		}
		header.Set(name, text)
	case 't', 'f':
		header.Set(name, string(value.Raw()))
	case '0':
		if number, err := strconv.ParseFloat(string(value.Raw()), 64); err == nil && number == math.Trunc(number) && math.Abs(number) < 1<<53 {
			header.Set(name, strconv.FormatInt(int64(number), 10))
		}
	default:
	}
}

// learnMirrors reads one page of a list, and returns the cursor of the next.
func (s *remote) learnMirrors(answer []byte) (nextCursor strictjson.Value) {
	result := memberOf(answer, "result").Object()
	for item := range result.Get("tools").Items() {
		tool := strictjson.Read(item.Raw()).Root().Object()
		var schema any
		_ = json.Unmarshal(tool.Get("inputSchema").Raw(), &schema) // A tool with no schema has no mirrors.
		name, mirrors := tool.Get("name").Text(), mirrorsIn(schema, nil)
		s.mu.Lock()
		if delete(s.mirrors, name); len(mirrors) > 0 && len(s.mirrors) < maxMirroredTools {
			s.mirrors[name] = mirrors
		}
		s.mu.Unlock()
	}
	return result.Get("nextCursor")
}

func mirrorsIn(schema any, path []string) (mirrors []mirror) {
	object, _ := schema.(map[string]any)
	if header, _ := object["x-mcp-header"].(string); len(path) > 0 && httpguts.ValidHeaderFieldName(header) {
		mirrors = append(mirrors, mirror{header, path})
	}
	if properties, _ := object["properties"].(map[string]any); len(path) < maxMirrorDepth {
		for key, property := range properties {
			mirrors = append(mirrors, mirrorsIn(property, append(slices.Clip(path), key))...)
		}
	}
	return mirrors
}

// relearnMirrors lists the tools itself, for a client that kept a list from earlier. It reports whether that worked.
func (s *remote) relearnMirrors(ctx context.Context, call *message) bool {
	meta := memberOf(call.line, "params").Object().Get("_meta").Object()
	version, capabilities := meta.Get("io.modelcontextprotocol/protocolVersion"), meta.Get("io.modelcontextprotocol/clientCapabilities")
	if !version.Present() || !capabilities.Present() {
		return false
	}
	cursor := ""
	for range maxPages {
		list := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"method":"tools/list","params":{%s"_meta":{`+
			`"io.modelcontextprotocol/protocolVersion":%s,"io.modelcontextprotocol/clientCapabilities":%s}}}`, call.ID, cursor, version.Raw(), capabilities.Raw())
		answer, _, err := s.exchange(ctx, session{}, list)
		if err != nil {
			return false
		}
		next := s.learnMirrors(answer)
		if !next.Present() {
			break
		}
		cursor = fmt.Sprintf(`"cursor":%s,`, next.Raw())
	}
	return true
}
