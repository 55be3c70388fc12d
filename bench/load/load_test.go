package load_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/toolgate/toolgate/bench/load"
)

// echo serves a protocol on loopback and counts its answers. It fails a request that says "fail".
func echo(t *testing.T, protocol load.Protocol, served *atomic.Int64) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	if protocol == load.HTTP1 || protocol == load.HTTP2 {
		server := &http.Server{Protocols: new(http.Protocols), Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if bytes.Contains(body, []byte("fail")) {
				w.WriteHeader(http.StatusInternalServerError)
			}
			served.Add(1)
			_, _ = w.Write(body)
		})}
		server.Protocols.SetHTTP1(true)
		server.Protocols.SetUnencryptedHTTP2(true)
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(func() { server.Close() })
		return listener.Addr().String()
	}
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		for {
			var message wrapperspb.StringValue
			if err := stream.RecvMsg(&message); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			served.Add(1)
			if err := stream.SendMsg(&message); err != nil || message.GetValue() == "fail" {
				return status.Error(codes.Internal, "failed after answering")
			}
		}
	}))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}

func TestRunCountsAndChecksEveryAnswer(t *testing.T) {
	for name, target := range map[string]load.Target{
		"HTTP/1.1":             {Protocol: load.HTTP1, Connections: load.InFlight},
		"HTTP/2":               {Protocol: load.HTTP2, Connections: 1},
		"gRPC":                 {Protocol: load.GRPC, Connections: 1},
		"gRPC, 50 connections": {Protocol: load.GRPC, Connections: load.InFlight},
		"gRPC stream":          {Protocol: load.GRPCStream, Connections: 1},
	} {
		t.Run(name, func(t *testing.T) {
			var served atomic.Int64
			target.Address, target.Path = echo(t, target.Protocol, &served), "/test.Echo/Echo"
			for i := range 100 { // large enough to meet flow control, and one takes many frames
				request, _ := proto.Marshal(wrapperspb.String(fmt.Sprint(i, strings.Repeat("x", 8000+i/99*300_000))))
				target.Requests = append(target.Requests, request)
			}
			echoed := func(i int, response []byte) bool { return bytes.Equal(response, target.Requests[i]) }

			target.Check = echoed
			if answered, err := load.Run(target, 0, 500); err != nil || answered < 500 || int64(answered) != served.Load() {
				t.Errorf("counted %d answers of %d, error %v", answered, served.Load(), err)
			}
			target.Check = func(i int, _ []byte) bool { return i != 70 }
			if _, err := load.Run(target, 0, 500); err == nil {
				t.Error("a wrong answer went unnoticed")
			}
			target.Check = echoed
			target.Requests[70], _ = proto.Marshal(wrapperspb.String("fail"))
			if _, err := load.Run(target, 0, 500); err == nil {
				t.Error("an error status went unnoticed")
			}
		})
	}
}
