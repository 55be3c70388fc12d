// Command floor answers Decide with an empty message, on the address given as
// its argument. It shows what a unary call costs in a tuned grpc-go server alone.
package main

import (
	"context"
	"log"
	"net"
	"os"
	"runtime/debug"

	"google.golang.org/grpc"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

type service struct {
	toolgatev1.UnimplementedDecisionServiceServer
}

func (service) Decide(context.Context, *toolgatev1.DecideRequest) (*toolgatev1.DecideResponse, error) {
	return &toolgatev1.DecideResponse{}, nil
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: floor ADDRESS")
	}
	listener, err := net.Listen("tcp", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	debug.SetGCPercent(800)
	server := grpc.NewServer(grpc.NumStreamWorkers(64))
	toolgatev1.RegisterDecisionServiceServer(server, service{})
	log.Fatal(server.Serve(listener))
}
