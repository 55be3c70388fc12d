# A policy for a customer support agent. Put in your own tools' names.
# Rules run from the top, and the first match wins.

# A call that no rule matches is denied, so a new tool is off until you add it.
default_verdict: deny

# Set this to true to see what would be stopped, without stopping it.
shadow_mode: false

# All the built-in rules, which run first: `toolgate presets` lists them.
autonomy: tight

rules:
  - label: look-ups
    tool_name_glob: [crm.get*, crm.search*, tickets.get*, tickets.search*, kb.*]
    verdict: allow

  # Allow what is safe, and hold the rest: a missing or odd amount then waits too.
  - label: small refunds
    tool_name_glob: payment.refund
    args_match:
      clauses:
        - {path: $.amount_cents, op: gt, value: 0}
        - {path: $.amount_cents, op: lte, value: 5000}
    verdict: audit
  - label: other refunds need a person
    tool_name_glob: payment.refund
    verdict: pending_approval
    approval_ttl: 4h

  - label: no card numbers in messages
    tool_name_glob: [email.send, tickets.reply]
    verdict: sanitize
    sanitize: {presets: [credit_card, ssn_us]}

tests:
  - {tool_name: crm.get_customer, arguments: {id: 7}, expect: allow}
  - {tool_name: crm.delete_customer, arguments: {id: 7}, expect: deny}
  - {tool_name: payment.refund, arguments: {amount_cents: 1999}, expect: audit}
  - {tool_name: payment.refund, arguments: {amount_cents: 250000}, expect: pending_approval}
  - {tool_name: payment.refund, arguments: {amount_cents: "2,500"}, expect: pending_approval}
  - {tool_name: tickets.reply, arguments: {body: Your refund is on its way.}, expect: allow}
  - tool_name: tickets.reply
    arguments: {body: We charged 4111 1111 1111 1111.}
    expect: sanitize
    expect_arguments: {body: "We charged [redacted:credit_card]."}
