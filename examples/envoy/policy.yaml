name: gateway
autonomy: balanced
rules:
  - label: no deleting
    tool_name_glob: [shop.delete_*, delete_*]
    verdict: deny
    message: Records are never deleted. Archive the record instead.
  - label: large refund
    tool_name_glob: shop.refund
    args_match:
      clauses:
        - {path: $.amount_cents, op: gt, value: 10000, required: true}
    verdict: pending_approval
tests:
  - {tool_name: shop.refund, arguments: {amount_cents: 500}, expect: audit}
  - {tool_name: shop.refund, arguments: {amount_cents: 25000}, expect: pending_approval}
  - {tool_name: shop.delete_order, expect: deny}
  - {tool_name: delete_order, surface: inbound, expect: deny}
