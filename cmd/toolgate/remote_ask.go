package main

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// problemLine matches the start of the server's words for a mistake in a document, or a test that fails.
var problemLine = regexp.MustCompile(`^[^\n]*:\d+:\d+: `)

// ask makes one call. It prints the causes for which the server refuses a document, one a line.
func ask[Request, Response any](
	cmd *cobra.Command, r *remote, rpc func(context.Context, Request, ...grpc.CallOption) (Response, error), request Request,
) (Response, error) {
	ctx, cancel := context.WithTimeout(cmd.Context(), r.timeout)
	defer cancel()
	response, err := rpc(ctx, request)
	if err == nil {
		return response, nil
	}
	if failed := status.Convert(err); failed.Code() == codes.InvalidArgument && problemLine.MatchString(failed.Message()) {
		for line := range strings.SplitSeq(failed.Message(), "\n") {
			printLine(cmd.ErrOrStderr(), "%s", line)
		}
		printLine(cmd.ErrOrStderr(), "toolgate: the server refused the policy, which stays as it was")
		return response, exitRefused
	}
	return response, r.failure(err)
}

// paging is the fields of a request that choose its page, and how many items are wanted in all, or 0 for no limit.
type paging struct {
	size  *int32
	token *string
	limit uint
}

// askPages hands each page to take, which returns the number of its items, so that memory
// does not grow with the list. A token that is left in the request means that there are more.
func askPages[Request any, Page interface{ GetNextPageToken() string }](
	cmd *cobra.Command, r *remote, rpc func(context.Context, Request, ...grpc.CallOption) (Page, error), request Request,
	p paging, take func(Page) (int, error),
) (listed uint, err error) {
	const largestPage = 1000
	for limit := cmp.Or(p.limit, math.MaxUint); ; {
		*p.size = int32(min(limit-listed, largestPage))
		page, err := ask(cmd, r, rpc, request)
		if err != nil {
			return listed, err
		}
		taken, err := take(page)
		if listed, *p.token = listed+uint(taken), page.GetNextPageToken(); err != nil || *p.token == "" || listed >= limit {
			return listed, err
		}
	}
}
