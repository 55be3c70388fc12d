# An agent refunds up to 2,000.00 a day by itself, more with approval, and never over 5,000.00.
default_verdict: allow
budgets:
  - label: refunds per day
    tool_name_glob: payment.refund
    sum: $.amount_cents
    max: 200000
    per: agent
    window: 24h
    verdict: pending_approval
  - label: most refunds per day
    tool_name_glob: payment.refund
    sum: $.amount_cents
    max: 500000
    per: key # An agent id is the caller's own word. A key is not.
    window: 24h
    verdict: deny
    message: Today's refunds are used up. Pass the case to the finance team.
tests:
  - {tool_name: payment.refund, agent_id: ada, arguments: {amount_cents: 150000}, expect: allow}
  - {name: up to the limit, tool_name: payment.refund, agent_id: ada, arguments: {amount_cents: 50000}, expect: allow}
  - {name: one cent over, tool_name: payment.refund, agent_id: ada, arguments: {amount_cents: 1}, expect: pending_approval, expect_rule: refunds per day}
  - {name: an approved refund counts, tool_name: payment.refund, agent_id: ada, arguments: {amount_cents: 200000}, approved: true, expect: pending_approval}
  - {name: another agent, tool_name: payment.refund, agent_id: bo, arguments: {amount_cents: 100000}, expect: allow}
  - {name: a new name does not help, tool_name: payment.refund, agent_id: cy, arguments: {amount_cents: 1}, expect: deny, expect_reason_code: budget_exceeded}
  - {name: a negative amount frees nothing, tool_name: payment.refund, agent_id: cy, arguments: {amount_cents: -100000}, expect: deny}
  - {name: the next day, after: 24h, tool_name: payment.refund, agent_id: ada, arguments: {amount_cents: 200000}, expect: allow}
