package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/server/load"
	"github.com/toolgate/toolgate/server/wire"
)

// metering is how a route's calls are counted against the server's memory.
type metering struct {
	maxBytes int
	// decides keeps a message's room until its answer. Other calls may wait for long, and give it back once read.
	decides bool
	// lists marks a small request for a large reply.
	lists bool
}

func meteringOf(route string) metering {
	to := access[route]
	if to.public { // A caller with no key gets none of the allowance.
		return metering{maxBytes: load.SmallBytes}
	}
	return metering{
		maxBytes: wire.MaxMessageBytes,
		decides:  slices.Equal(to.roles, []keys.Role{keys.Agent}),
		lists:    strings.HasPrefix(path.Base(route), "List"),
	}
}

// meteredGRPC has the methods that it registers read their messages through the gate.
// grpc-go's own reader would take in a whole message before anything could refuse it.
type meteredGRPC struct {
	inner *grpc.Server
	gate  *load.Gate
}

func (m meteredGRPC) RegisterService(desc *grpc.ServiceDesc, implementation any) {
	metered := *desc
	metered.Methods, metered.Streams = slices.Clone(desc.Methods), slices.Clone(desc.Streams)
	for i, method := range desc.Methods {
		how := meteringOf("/" + desc.ServiceName + "/" + method.MethodName)
		metered.Methods[i].Handler = func(service any, ctx context.Context, _ func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			if how.decides {
				growStack(0)
			}
			call := unaryCalls.Get().(*grpcCall)
			call.begin(ctx, m.gate, how)
			response, err := method.Handler(service, ctx, call.decode, nil)
			if err == nil {
				call.Reply(wire.ReplyBytes(response))
			}
			call.End()
			call.ctx, call.frames = nil, nil
			unaryCalls.Put(call)
			return response, err
		}
	}
	for i, method := range desc.Streams {
		how := meteringOf("/" + desc.ServiceName + "/" + method.StreamName)
		metered.Streams[i].Handler = func(service any, stream grpc.ServerStream) error {
			call := &grpcCall{ServerStream: stream}
			call.begin(stream.Context(), m.gate, how)
			defer call.End()
			return method.Handler(service, call)
		}
	}
	m.inner.RegisterService(&metered, implementation)
}

// grpcCall is a grpc.ServerStream, if it has one, and otherwise a unary call.
type grpcCall struct {
	grpc.ServerStream
	load.Call
	metering
	ctx    context.Context
	frames load.Frames
	// decode is RecvMsg, bound once.
	decode func(any) error
}

var unaryCalls = sync.Pool{New: func() any {
	call := new(grpcCall)
	call.decode = call.RecvMsg
	return call
}}

func (c *grpcCall) begin(ctx context.Context, gate *load.Gate, how metering) {
	c.ctx, c.metering = ctx, how
	from, _ := peer.FromContext(ctx)
	gate.Begin(&c.Call, from.LocalAddr, how.maxBytes)
	if body, isBridged := ctx.Value(bodyKey{}).(io.Reader); isBridged {
		c.frames = load.FramesOf(body)
		return
	}
	// These methods of the stream are not public API: should an upgrade take them away, every test of a call fails.
	c.frames = grpc.ServerTransportStreamFromContext(ctx).(load.Frames)
}

// RecvMsg decodes the next message, or hands it as it is to a *mem.Buffer.
func (c *grpcCall) RecvMsg(target any) error {
	message, err := c.Next(c.ctx, c.frames)
	if err != nil {
		if c.ServerStream == nil && errors.Is(err, io.EOF) {
			return status.Error(codes.InvalidArgument, "the call has no message")
		}
		return err
	}
	if c.Compressed() { // grpc-go would answer in kind, with a megabyte of tables for each reply.
		_ = grpc.SetSendCompressor(c.ctx, encoding.Identity)
	}
	if raw, ok := target.(*mem.Buffer); ok {
		*raw = message
		return nil
	}
	err = wire.Proto{}.Unmarshal(message.ReadOnlyData(), target)
	message.Free()
	switch {
	case err != nil:
		return status.Errorf(codes.Internal, "grpc: failed to unmarshal the received message: %v", err)
	case c.lists:
		return c.AwaitPage(c.ctx)
	case !c.decides:
		c.Release()
	}
	return nil
}

func (c *grpcCall) SendMsg(message any) error {
	c.Reply(wire.ReplyBytes(message))
	return c.ServerStream.SendMsg(message)
}

type bodyKey struct{}

// keepBody leaves the body of a bridged call for grpcCall to read: grpc-go would buffer it without bound.
func keepBody(bridged http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.WithContext(context.WithValue(r.Context(), bodyKey{}, r.Body))
		r.Body, _ = io.Pipe() // silent until grpc-go closes it
		bridged.ServeHTTP(w, r)
	})
}
