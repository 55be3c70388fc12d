package toolgate

import (
	"context"
	"errors"
)

// Guard wraps a tool so that it runs only as the policy says. name is the tool's
// name in the policy, and In is anything that encoding/json writes as an object.
//
// The tool gets its own copy of the arguments, as they were decided, with any
// redactions in place. Fields that JSON does not carry pass along unseen. When the
// tool is not run the error is a [*Stop]; its own errors come back unchanged.
func Guard[In, Out any](client *Client, name string, tool func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (none Out, _ error) {
		own, err := permitted(ctx, client, name, in)
		if err != nil {
			return none, err
		}
		return tool(ctx, own)
	}
}

// GuardText is [Guard] for a tool whose result is text for the model: the Message of
// a stop of this call becomes the result. Once ctx has ended, a stop stays an error.
func GuardText[In any](client *Client, name string, tool func(context.Context, In) (string, error)) func(context.Context, In) (string, error) {
	return func(ctx context.Context, in In) (string, error) {
		own, err := permitted(ctx, client, name, in)
		if err == nil {
			return tool(ctx, own)
		}
		if stop, ok := errors.AsType[*Stop](err); ok && ctx.Err() == nil {
			return stop.Message, nil
		}
		return "", err
	}
}

// permitted returns the arguments that the tool may run with, or a [*Stop].
func permitted[In any](ctx context.Context, client *Client, name string, in In) (In, error) {
	own, sent, err := snapshot(in)
	if err != nil {
		return own, unsendable(err)
	}
	request := client.request(ctx)
	request.ToolName, request.ArgumentsJson = name, sent
	permit, err := client.Gate.Authorize(ctx, request, client.onWait)
	if err != nil {
		return own, err
	}
	if own, err = settle(own, sent, permit.ArgumentsJSON); err != nil {
		stop := unsendable(err)
		stop.Decision = permit.Decision
		return own, stop
	}
	return own, nil
}
