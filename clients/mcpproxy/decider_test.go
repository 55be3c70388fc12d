//go:build unix

package mcpproxy

import (
	"context"
	"testing"

	"google.golang.org/grpc"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
)

// cuttable is a real client whose last stream the test can end.
type cuttable struct {
	toolgatev1.DecisionServiceClient
	streams int
	cut     func()
}

func (c *cuttable) DecideStream(ctx context.Context, options ...grpc.CallOption) (toolgatev1.DecisionService_DecideStreamClient, error) {
	stream, err := c.DecisionServiceClient.DecideStream(ctx, options...)
	c.streams++
	c.cut = func() {
		must(0, stream.CloseSend())
		_, _ = stream.Recv() // It returns once the server has ended the stream.
	}
	return stream, err
}

func TestAStreamThatEndedWhileIdleCostsNoCall(t *testing.T) {
	server := &cuttable{DecisionServiceClient: toolgatev1.NewDecisionServiceClient(servertest.Start(t, servertest.Config{Policy: policy}).Dial(""))}
	decider := Streamed(server)
	for range 2 {
		for _, tool := range []string{"t.read", "t.wipe", "t.read"} {
			if answer := must(decider.Decide(t.Context(), &toolgatev1.DecideRequest{ToolName: tool})); answer.GetAllowed() != (tool == "t.read") {
				t.Errorf("%s: %v", tool, answer)
			}
		}
		server.cut()
	}
	if server.streams != 2 {
		t.Errorf("it opened %d streams", server.streams)
	}
}
