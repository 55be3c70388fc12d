package server

import (
	"log/slog"
	"runtime/debug"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

var errInternal = status.Error(codes.Internal, "the server failed, and its log has the cause")

// containPanic is deferred on each goroutine that serves a call, and turns a panic into the
// call's error. Only net/http recovers by itself, and one call must not take the server from all others.
func containPanic(logger *slog.Logger, err *error) {
	if cause := recover(); cause != nil {
		logger.Error("a call panicked", "panic", cause, "stack", string(debug.Stack()))
		*err = errInternal
	}
}
