name: refunds
default_verdict: deny
rules:
  - label: refund cap
    tool_name_glob: payment.refund
    args_match:
      clauses:
        - {path: $.amount_cents, op: gt, value: 100000}
    verdict: deny
    message: Offer store credit instead.
  - label: large refund
    tool_name_glob: payment.refund
    args_match:
      clauses:
        - {path: $.amount_cents, op: gt, value: 10000, required: true}
    verdict: pending_approval
  - label: no card numbers in refunds
    tool_name_glob: payment.refund
    verdict: sanitize
    sanitize: {presets: [credit_card]}
