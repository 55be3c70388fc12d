# No payment over 1,000.00, however the amount is spelled. Other tools are denied.
default_verdict: deny
rules:
  - label: cap payment amount
    tool_name_glob: payment.*
    args_match:
      clauses:
        - {path: $.amount_cents, op: gt, value: 100000}
    verdict: deny
    message: Payments over 1,000.00 go through the finance team. Do not split the payment.
    risk_factors: [large_payment]
  - label: transfers with an amount
    tool_name_glob: [payment.transfer, payment.refund]
    args_match:
      clauses:
        - {path: $.amount_cents, op: gt, value: 0}
    verdict: allow
  - label: look-ups
    tool_name_glob: [payment.get*, payment.list*]
    verdict: allow
tests:
  - {tool_name: payment.transfer, arguments: {amount_cents: 100000}, expect: allow}
  - {tool_name: payment.transfer, arguments: {amount_cents: 250000}, expect: deny, expect_rule: cap payment amount}
  - {name: as a string, tool_name: payment.transfer, arguments: {amount_cents: "2.5e5"}, expect: deny, expect_reason_code: rule_matched}
  - {name: under another spelling of the key, tool_name: payment.transfer, arguments: {amount_cents: 1, Amount_Cents: 250000}, expect: deny}
  - {name: with the key twice, tool_name: payment.transfer, arguments_json: '{"amount_cents": 250000, "amount_cents": 1}', expect: deny}
  - {name: with no amount, tool_name: payment.transfer, arguments: {amount: 2500}, expect: deny}
  - {name: negative, tool_name: payment.refund, arguments: {amount_cents: -250000}, expect: deny}
  - {tool_name: payment.list, expect: allow}
