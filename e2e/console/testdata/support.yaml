# Support agents may read freely. Money and deploys need a person.
autonomy: tight
default_verdict: audit
rules:
  - {label: read customer records, tool_name_glob: crm.get*, verdict: allow}
  - label: small refunds
    tool_name_glob: payment.refund
    args_match:
      clauses:
        - {path: $.amount_cents, op: lte, value: 5000}
    verdict: allow
  - label: large refunds need a person
    tool_name_glob: payment.refund
    verdict: pending_approval
    risk_factors: [moves_money]
  - {label: deploys need a person, tool_name_glob: deploy.*, verdict: pending_approval}
  - label: no personal data in mail
    tool_name_glob: email.send
    verdict: sanitize
    sanitize: {presets: [credit_card]}
  - {label: never delete customers, tool_name_glob: crm.delete*, verdict: deny}
budgets:
  - {label: refunds per day, tool_name_glob: payment.refund, sum: $.amount_cents, max: 300000, per: agent, window: 24h}
  - {label: calls per run, max: 8, per: run}
tests:
  - {tool_name: payment.refund, arguments: {amount_cents: 250000}, expect: pending_approval}
