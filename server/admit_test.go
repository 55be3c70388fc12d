package server_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server"
	"github.com/toolgate/toolgate/server/keys"
)

// send makes a request with headers given as names and values. A POST is JSON unless they say otherwise.
func (r *running) send(method, path string, headers ...string) int {
	request := must(http.NewRequestWithContext(r.t.Context(), method, r.url()+path, strings.NewReader(`{"tool_name":"pay"}`)))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	if request.Header["Content-Type"] == nil {
		request.Header.Set("Content-Type", "application/json")
	}
	request.Host = request.Header.Get("Host")
	response := must(r.http(true, false).Do(request)) //nolint:bodyclose // It is closed below.
	defer response.Body.Close()
	for name := range response.Header {
		if strings.HasPrefix(name, "Access-Control-") {
			r.t.Errorf("%s %s answers with %s", method, path, name)
		}
	}
	return response.StatusCode
}

func TestAWebPageGetsNothingWithoutAKey(t *testing.T) {
	for _, allowAnonymous := range []bool{false, true} {
		r := start(t, server.Config{AdminKey: adminKey, AllowAnonymous: allowAnonymous})
		for _, c := range []struct {
			want    int
			headers []string
		}{
			{200, nil},
			{200, []string{"Host", "LocalHost:7411"}},
			{200, []string{"Host", "[::1]:7411"}},
			{200, []string{"Host", "toolgate.localhost"}},
			{200, []string{"Sec-Fetch-Mode", "cors"}}, // Node's fetch
			{200, []string{"Origin", r.url(), "Sec-Fetch-Site", "same-origin"}},
			{200, []string{"Sec-Fetch-Site", "none"}},
			{403, []string{"Host", "rebound.example:7411"}},
			{403, []string{"Host", "localhost.rebound.example"}},
			{403, []string{"Host", "127.0.0.1.rebound.example"}},
			{403, []string{"Host", "rebound.example", "Origin", "http://rebound.example", "Sec-Fetch-Site", "same-origin"}},
			{403, []string{"Origin", "https://other.example"}},
			{403, []string{"Origin", "http://127.0.0.1:1"}},
			{403, []string{"Origin", "null"}},
			{403, []string{"Sec-Fetch-Site", "cross-site"}},
			{403, []string{"Sec-Fetch-Site", "same-site"}},
		} {
			if post, get := r.send("POST", decidePath, c.headers...), r.send("GET", "/metrics", c.headers...); post != c.want || get != c.want {
				t.Errorf("%q: Decide gives %d and /metrics %d, want %d", c.headers, post, get, c.want)
			}
		}
		for _, simple := range []string{"", "Text/Plain; x=application/json", "application/x-www-form-urlencoded", "multipart/form-data; boundary=a"} {
			if got := r.send("POST", decidePath, "Content-Type", simple); got != http.StatusUnsupportedMediaType {
				t.Errorf("content type %q gives %d", simple, got)
			}
		}
		if got := r.send("OPTIONS", decidePath, "Origin", "https://other.example", "Access-Control-Request-Method", "POST"); got < 400 {
			t.Errorf("a preflight gives %d", got)
		}
		_, err := r.grpc().Decide(metadata.AppendToOutgoingContext(t.Context(), "origin", "https://other.example"), payRequest(""))
		wantCode(t, "gRPC from a page", err, codes.PermissionDenied)

		if got := r.send("GET", "/metrics", "Host", "toolgate.example", "Origin", "https://other.example", "Authorization", "Bearer "+adminKey); got != 200 {
			t.Errorf("with a key, any name will do, but gives %d", got)
		}
	}
}

func TestAWrongKeyIsNeverNoKey(t *testing.T) {
	r := start(t, server.Config{AdminKey: adminKey, AllowAnonymous: true})
	for want, headers := range map[int][]string{
		200: {"Bearer " + adminKey, "bearer   " + adminKey + " "},
		401: {
			"", "Bearer", "Bearer ", adminKey, "Basic " + adminKey, "Bearer " + strings.ToUpper(adminKey),
			"Bearer " + adminKey[1:], "Bearer " + strings.Repeat("k", 10_000), "Bearer tgk_" + strings.Repeat("0", 40),
		},
	} {
		for _, header := range headers {
			if got := r.send("GET", "/metrics", "Authorization", header); got != want {
				t.Errorf("%.60q gives %d, want %d", header, got, want)
			}
		}
	}
	if got := r.send("GET", "/metrics", "Authorization", "Bearer "+adminKey, "Authorization", "Bearer other"); got != 401 {
		t.Errorf("two keys give %d", got)
	}
}

func TestWhoMayDecideWithNoKey(t *testing.T) {
	for _, c := range []struct {
		listen         string
		allowAnonymous bool
		before, after  codes.Code
	}{
		{"127.0.0.1:0", false, codes.OK, codes.Unauthenticated},
		{"[::1]:0", false, codes.OK, codes.Unauthenticated},
		{"0.0.0.0:0", false, codes.Unauthenticated, codes.Unauthenticated},
		{":0", false, codes.Unauthenticated, codes.Unauthenticated},
		{"0.0.0.0:0", true, codes.OK, codes.OK},
	} {
		r := start(t, server.Config{Listen: c.listen, AllowAnonymous: c.allowAnonymous, AdminKey: adminKey})
		r.createKey(toolgatev1.Role_ROLE_REVIEWER, "")
		wantCode(t, c.listen+" before an agent key", r.decideWith(""), c.before)
		agent := r.createKey(toolgatev1.Role_ROLE_AGENT, "")
		wantCode(t, c.listen+" with an agent key", r.decideWith(agent.GetSecret()), codes.OK)
		wantCode(t, c.listen+" after an agent key", r.decideWith(""), c.after)
		r.revokeKey(agent)
		wantCode(t, c.listen+" after the last agent key", r.decideWith(""), c.after)
	}
}

// postHeaders opens a call to Decide and leaves its body unsent.
func (r *running) postHeaders(key string, length int) (net.Conn, func() int) {
	conn := must(net.Dial("tcp", r.address))
	r.t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\n"+
		"Content-Length: %d\r\nExpect: 100-continue\r\n\r\n", decidePath, key, length)
	replies := bufio.NewReader(conn)
	return conn, func() int { return must(http.ReadResponse(replies, nil)).StatusCode } //nolint:bodyclose // The connection is closed.
}

func TestAKeyIsCheckedBeforeTheBodyAndAfterIt(t *testing.T) {
	r := start(t, server.Config{AdminKey: adminKey})
	if _, status := r.postHeaders("wrong", 16<<20); status() != http.StatusUnauthorized {
		t.Error("the server asked for the body of a call with a wrong key")
	}

	agent := r.createKey(toolgatev1.Role_ROLE_AGENT, "")
	conn, status := r.postHeaders(agent.GetSecret(), len("{}"))
	if got := status(); got != http.StatusContinue {
		t.Fatalf("got %d in place of a request for the body", got)
	}
	r.revokeKey(agent)
	must(io.WriteString(conn, "{}"))
	if got := status(); got != http.StatusUnauthorized {
		t.Errorf("a body that was held back until the key was revoked gives %d", got)
	}
}

func admitters(tb testing.TB) map[string]func() codes.Code {
	s := startWith(tb, server.Config{AllowAnonymous: true})
	_, secret, err := s.Keys().Create(tb.Context(), keys.Key{Role: keys.Agent})
	if err != nil {
		tb.Fatal(err)
	}
	return map[string]func() codes.Code{"key": s.Admitter(tb, decidePath, secret), "anonymous": s.Admitter(tb, decidePath, "")}
}

func TestAdmittingDoesNotAllocate(t *testing.T) {
	for name, admit := range admitters(t) {
		if allocations := testing.AllocsPerRun(1000, func() { admit() }); allocations != 0 || admit() != codes.OK {
			t.Errorf("%s: %v after %v allocations", name, admit(), allocations)
		}
	}
}

func BenchmarkAdmit(b *testing.B) {
	for name, admit := range admitters(b) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				admit()
			}
		})
	}
}
