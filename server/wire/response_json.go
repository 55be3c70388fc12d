package wire

import (
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

// AppendResponse appends a response as protojson would write it, but without
// reflection, and with `allowed` and `skipRetry` even when they are false.
func AppendResponse(out []byte, response *toolgatev1.DecideResponse) []byte {
	out = strconv.AppendBool(append(out, `{"allowed":`...), response.GetAllowed())
	out = appendVerdict(out, `,"verdict":`, response.GetVerdict())
	out = appendVerdict(out, `,"shadowVerdict":`, response.GetShadowVerdict())
	out = appendString(out, `,"reason":`, response.GetReason())
	out = appendString(out, `,"reasonCode":`, response.GetReasonCode())
	out = appendString(out, `,"ruleLabel":`, response.GetRuleLabel())
	if factors := response.GetRiskFactors(); len(factors) > 0 {
		out = appendList(append(out, `,"riskFactors":`...), factors, appendQuoted)
	}
	out = appendString(out, `,"policy":`, response.GetPolicy())
	out = appendString(out, `,"policyVersion":`, response.GetPolicyVersion())
	out = appendString(out, `,"decisionId":`, response.GetDecisionId())
	out = appendString(out, `,"sanitizedArgumentsJson":`, response.GetSanitizedArgumentsJson())
	out = appendString(out, `,"approvalId":`, response.GetApprovalId())
	if failure := response.GetError(); failure != nil {
		out = appendQuoted(append(out, `,"error":{"code":`...), failure.GetCode())
		out = strconv.AppendInt(append(out, `,"httpStatus":`...), int64(failure.GetHttpStatus()), 10)
		out = strconv.AppendBool(append(out, `,"skipRetry":`...), failure.GetSkipRetry())
		out = appendString(out, `,"message":`, failure.GetMessage())
		if seconds := failure.GetRetryAfterSeconds(); seconds != 0 {
			out = strconv.AppendInt(append(out, `,"retryAfterSeconds":`...), int64(seconds), 10)
		}
		out = append(out, '}')
	}
	if response.GetCounted() {
		out = append(out, `,"counted":true`...)
	}
	return append(out, '}')
}

func appendBatchResponse(out []byte, batch *toolgatev1.DecideBatchResponse) []byte {
	return append(appendList(append(out, `{"responses":`...), batch.GetResponses(), AppendResponse), '}')
}

func appendList[T any](out []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	out = append(out, '[')
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendItem(out, item)
	}
	return append(out, ']')
}

func appendVerdict(out []byte, key string, verdict toolgatev1.Verdict) []byte {
	if verdict == toolgatev1.Verdict_VERDICT_UNSPECIFIED {
		return out
	}
	return appendString(out, key, toolgatev1.Verdict_name[int32(verdict)])
}

func appendString(out []byte, key, value string) []byte {
	if value == "" {
		return out
	}
	return appendQuoted(append(out, key...), value)
}

func appendQuoted(out []byte, value string) []byte {
	out, _ = jsontext.AppendQuote(out, value) // Invalid UTF-8 is written as U+FFFD.
	return out
}
