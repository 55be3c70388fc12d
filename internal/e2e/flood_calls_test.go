package e2e_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/encoding/protowire"

	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
)

// target is a server to flood, and what became of the calls.
type target struct {
	*servertest.Server
	tb             testing.TB
	roots          *x509.CertPool // for TLS
	answered, shed atomic.Int64
	open           sync.Map // of the flood's io.Closer
}

func (t *target) hangUp() {
	for conn := range t.open.Range {
		_ = conn.(io.Closer).Close()
	}
}

func (t *target) dial(options ...grpc.DialOption) *grpc.ClientConn {
	security := insecure.NewCredentials()
	if t.roots != nil {
		security = credentials.NewClientTLSFromCert(t.roots, "")
	}
	conn, _ := grpc.NewClient("passthrough:///"+t.Addr, append(options, grpc.WithTransportCredentials(security))...)
	t.tb.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (t *target) client(key string) client {
	conn := t.dial(grpc.WithUnaryInterceptor(
		func(ctx context.Context, method string, in, out any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
			if key != "" {
				ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+key)
			}
			return invoke(ctx, method, in, out, conn, options...)
		}))
	return client{v1.NewDecisionServiceClient(conn), v1.NewApprovalServiceClient(conn), t.tb}
}

// link is a connection of each kind, made when first used. HTTP/1 makes one for each call.
type link struct {
	grpc         *grpc.ClientConn
	http1, http2 *http.Client
}

func (t *target) httpClient(isHTTP2 bool) *http.Client {
	var protocols http.Protocols
	protocols.SetHTTP1(!isHTTP2)
	protocols.SetHTTP2(isHTTP2)
	protocols.SetUnencryptedHTTP2(isHTTP2)
	transport := &http.Transport{Protocols: &protocols, TLSClientConfig: &tls.Config{RootCAs: t.roots}, DisableKeepAlives: !isHTTP2}
	return &http.Client{Transport: transport}
}

func (t *target) connect() link {
	l := link{t.dial(grpc.WithDefaultCallOptions(grpc.ForceCodecV2(rawCodec{})), grpc.WithStaticStreamWindowSize(64<<10)), t.httpClient(false), t.httpClient(true)}
	t.open.Store(l.grpc, nil)
	return l
}

func (t *target) url(path string) string {
	if t.roots != nil {
		return "https://" + t.Addr + path
	}
	return t.URL() + path
}

func (t *target) health() error {
	response, err := t.httpClient(false).Get(t.url("/healthz"))
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// rawCodec lets all the calls of a flood share one encoded message.
type rawCodec struct{}

func (rawCodec) Name() string { return "proto" }

func (rawCodec) Marshal(message any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(message.([]byte))}, nil
}

func (rawCodec) Unmarshal(data mem.BufferSlice, into any) error {
	*into.(*[]byte) = data.Materialize()
	return nil
}

// text and dense are arguments of just under a size: one string, and as many values as fit.
func text(size int) string  { return `{"text":"` + strings.Repeat("a", size-100) + `"}` }
func dense(size int) string { return `{"rows":[` + strings.Repeat("0,", size/2-100) + `0]}` }

func field(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
}

func protoCall(tool, arguments string) []byte {
	return slices.Concat(field(1, []byte(tool)), field(2, []byte(arguments)))
}

func jsonCall(arguments string) []byte {
	return []byte(`{"tool_name":"write","arguments":` + arguments + `}`)
}

func framed(flags byte, message []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{flags}, uint32(len(message))), message...)
}

// way is one surface. What prepare returns makes a call, and fails unless it was decided.
type way struct {
	name    string
	prepare func(t *target, arguments string) func(link) error
}

const checkPath = "/envoy.service.auth.v3.Authorization/Check"

var ways = []way{
	{"grpc", func(t *target, arguments string) func(link) error {
		return t.overGRPC(v1.DecisionService_Decide_FullMethodName, protoCall("write", arguments))
	}},
	{"batch", func(t *target, arguments string) func(link) error {
		return t.overGRPC(v1.DecisionService_DecideBatch_FullMethodName, field(1, protoCall("write", arguments)))
	}},
	{"stream", func(t *target, arguments string) func(link) error {
		return t.overGRPC(v1.DecisionService_DecideStream_FullMethodName, protoCall("write", arguments))
	}},
	{"ext_authz", func(t *target, arguments string) func(link) error {
		body := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"write","arguments":` + arguments + `}}`
		return t.overGRPC(checkPath, field(1, field(4, field(2, field(2, []byte("POST")), field(11, []byte(body))))))
	}},
	{"connect", func(t *target, arguments string) func(link) error {
		return t.overHTTP(false, v1.DecisionService_Decide_FullMethodName, jsonCall(arguments), "application/json")
	}},
	{"connect-h2", func(t *target, arguments string) func(link) error {
		return t.overHTTP(true, v1.DecisionService_Decide_FullMethodName, jsonCall(arguments), "application/json")
	}},
	{"grpc-web", func(t *target, arguments string) func(link) error {
		return t.overHTTP(false, v1.DecisionService_Decide_FullMethodName, framed(0, protoCall("write", arguments)), "application/grpc-web")
	}},
	{"screen", func(t *target, arguments string) func(link) error {
		body := `{"type":"message","role":"assistant","content":[{"type":"tool_use","id":"1","name":"write","input":` + arguments + `}]}`
		return t.overHTTP(false, "/v1/screen/response", []byte(body), "application/json")
	}},
}

// structWay sends a Struct of a million empty lists, whatever the arguments.
var structWay = way{"struct", func(t *target, _ string) func(link) error {
	values := bytes.Repeat(field(1, field(6)), 1_000_000)
	arguments := field(3, field(1, field(1, []byte("rows")), field(2, field(6, values))))
	return t.overGRPC(v1.DecisionService_Decide_FullMethodName, append(field(1, []byte("write")), arguments...))
}}

func (t *target) overGRPC(path string, message []byte) func(link) error {
	return func(l link) error {
		stream, err := l.grpc.NewStream(t.tb.Context(), &grpc.StreamDesc{ClientStreams: true}, path)
		if err != nil {
			return err
		}
		_, _ = stream.SendMsg(message), stream.CloseSend() // RecvMsg has the cause.
		var reply []byte
		switch err = stream.RecvMsg(&reply); {
		case path == checkPath && err != nil:
			return errors.New("ext_authz answered with an RPC error")
		case path == checkPath && bytes.Contains(reply, []byte("retry-after")):
			return fmt.Errorf("unavailable: %q", reply)
		}
		return err
	}
}

func (t *target) overHTTP(isHTTP2 bool, path string, body []byte, contentType string, headers ...string) func(link) error {
	return func(l link) error {
		request, _ := http.NewRequestWithContext(t.tb.Context(), "POST", t.url(path), bytes.NewReader(body))
		request.Header.Set("Content-Type", contentType)
		for pair := range slices.Chunk(headers, 2) {
			request.Header.Set(pair[0], pair[1])
		}
		response, err := map[bool]*http.Client{false: l.http1, true: l.http2}[isHTTP2].Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		reply, err := io.ReadAll(response.Body)
		switch code := response.Header.Get("Grpc-Status") + response.Trailer.Get("Grpc-Status"); {
		case code == "14", response.StatusCode == http.StatusServiceUnavailable && response.Header.Get("Retry-After") != "":
			return fmt.Errorf("unavailable: %s%s%s", reply, response.Header.Get("Grpc-Message"), response.Trailer.Get("Grpc-Message"))
		case response.StatusCode != http.StatusOK || code != "" && code != "0":
			headers, _ := json.Marshal([]http.Header{response.Header, response.Trailer})
			return fmt.Errorf("%s %s %.300s", response.Status, headers, reply)
		}
		return err
	}
}

func isShed(err error) bool {
	message := strings.ToLower(fmt.Sprint(err))
	return strings.Contains(message, "unavailable") && strings.Contains(message, "overloaded") && strings.Contains(message, "retry in a moment")
}

// calls makes so many calls at once. Each must be decided or shed.
func (t *target) calls(w way, arguments string, count, connections int) {
	call, links := w.prepare(t, arguments), make([]link, connections)
	for i := range links {
		links[i] = t.connect()
	}
	var calling sync.WaitGroup
	var report sync.Once
	for i := range count {
		calling.Go(func() {
			switch err := call(links[i%connections]); {
			case err == nil:
				t.answered.Add(1)
			case isShed(err):
				t.shed.Add(1)
			default:
				report.Do(func() { t.tb.Errorf("%s: %v", w.name, err) })
			}
		})
	}
	calling.Wait()
}

func (t *target) atOnce(all []way, arguments string, each int) {
	var flooding sync.WaitGroup
	for _, w := range all {
		flooding.Go(func() { t.calls(w, arguments, each, 2) })
	}
	flooding.Wait()
}

func (t *target) everyWay(arguments string, each int) { t.atOnce(ways, arguments, each) }

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return packed.Bytes()
}

// bombs sends what inflates to just under the limit, to more than it, and to more than it says.
func (t *target) bombs(each int) {
	under, over := gzipped(protoCall("write", text(16<<20-1000))), gzipped(protoCall("write", text(40<<20)))
	lying := binary.LittleEndian.AppendUint32(slices.Clone(over[:len(over)-4]), 1<<20)
	var all []way
	for refusal, bomb := range map[string][]byte{"": under, "larger than max": over, "the size that it states": lying} {
		const path = v1.DecisionService_Decide_FullMethodName
		for name, call := range map[string]func(link) error{
			"connect":  t.overHTTP(false, path, bomb, "application/proto", "Content-Encoding", "gzip"),
			"grpc-web": t.overHTTP(false, path, framed(1, bomb), "application/grpc-web", "Grpc-Encoding", "gzip"),
			"grpc":     t.overHTTP(true, path, framed(1, bomb), "application/grpc", "Grpc-Encoding", "gzip"),
		} {
			all = append(all, way{name, func(*target, string) func(link) error {
				return func(l link) error {
					switch err := call(l); {
					case refusal == "" || isShed(err):
						return err
					case !strings.Contains(fmt.Sprint(err), refusal):
						return fmt.Errorf("want %q, got %w", refusal, err)
					}
					return nil
				}
			}})
		}
	}
	t.atOnce(all, "", each)
}
