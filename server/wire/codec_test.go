package wire

import (
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"

	"github.com/toolgate/toolgate/approvals"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

func TestAWatchRequestIsBoundedBeforeItIsDecoded(t *testing.T) {
	id := "apr_" + strings.Repeat("0", 32)
	for _, codec := range []connect.Codec{Proto{}, JSON("json")} {
		for ids, decoded := range map[int]int{approvals.MaxWatchedIDs: approvals.MaxWatchedIDs, 20 * approvals.MaxWatchedIDs: 0} {
			data, _ := codec.Marshal(&toolgatev1.WatchApprovalsRequest{ApprovalIds: slices.Repeat([]string{id}, ids)})
			var got toolgatev1.WatchApprovalsRequest
			if err := codec.Unmarshal(data, &got); len(got.GetApprovalIds()) != decoded || (err != nil) != (decoded == 0) {
				t.Errorf("%s with %d ids: decoded %d, with %v", codec.Name(), ids, len(got.GetApprovalIds()), err)
			}
		}
	}
}

func TestAnyJSONBodyMayStartWithAByteOrderMark(t *testing.T) {
	var got toolgatev1.GetApprovalRequest
	if err := JSON("json").Unmarshal([]byte("\uFEFF{\"approval_id\": \"a\"}\r\n"), &got); err != nil || got.GetApprovalId() != "a" {
		t.Errorf("got %v and %v", &got, err)
	}
}
