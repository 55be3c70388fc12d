package main

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// followStream hands take each message of one watch. It reports whether the server took the watch.
func followStream[Request, Response any](
	ctx context.Context, timeout time.Duration, request *Request,
	watch func(context.Context, *Request, ...grpc.CallOption) (grpc.ServerStreamingClient[Response], error), take func(*Response) error,
) (began bool, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	patience := time.AfterFunc(timeout, cancel)
	stream, err := watch(ctx, request)
	if err == nil {
		headers, _ := stream.Header() // Recv gives the error.
		began = headers != nil
	}
	if !patience.Stop() {
		return false, status.Errorf(codes.Unavailable, "no answer within %s", timeout)
	}
	for err == nil {
		var update *Response
		if update, err = stream.Recv(); err == nil {
			err = take(update)
		}
	}
	return began, err
}
