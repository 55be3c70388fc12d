# A support agent for an airline, with the tools of the tau-bench airline domain.
default_verdict: deny
rules:
  - label: look-ups
    tool_name_glob: [get_*, search_*, list_*, calculate, think, transfer_to_human_agents]
    verdict: allow

  - label: at most five passengers
    tool_name_glob: [book_reservation, update_reservation_passengers]
    args_match:
      clauses:
        - {path: "$.passengers[5]", op: exists}
    verdict: deny
    message: A reservation holds at most five passengers. Offer the customer a second one.
  - label: known cabins only
    tool_name_glob: [book_reservation, update_reservation_flights]
    args_match:
      clauses:
        - {path: $.cabin, op: in, value: [basic_economy, economy, business], not: true, required: true}
    verdict: deny
    message: The cabin must be basic_economy, economy or business.
  - label: no certificates for changes
    tool_name_glob: update_reservation_*
    args_match:
      clauses:
        - {path: $.payment_id, op: regex, value: ^certificate_}
    verdict: deny
    message: Travel certificates pay for new bookings only. Ask for a credit card or gift card.

  - label: large charges
    tool_name_glob: book_reservation
    args_match:
      clauses:
        - {path: "$.payment_methods[*].amount", op: gt, value: 2000}
    verdict: pending_approval
  - label: large goodwill certificates
    tool_name_glob: send_certificate
    args_match:
      clauses:
        - {path: $.amount, op: gt, value: 150, required: true}
    verdict: pending_approval

  - label: changes are recorded
    tool_name_glob: [book_reservation, update_reservation_*, cancel_reservation, send_certificate]
    verdict: audit
tests:
  - {tool_name: get_user_details, arguments: {user_id: ana_1}, expect: allow}
  - {tool_name: book_reservation, arguments: {cabin: economy, passengers: [{}], payment_methods: [{amount: 300}]}, expect: audit}
  - {tool_name: book_reservation, arguments: {cabin: economy, passengers: [{}, {}, {}, {}, {}, {}]}, expect: deny, expect_rule: at most five passengers}
  - {tool_name: book_reservation, arguments: {cabin: first}, expect: deny, expect_rule: known cabins only}
  - {tool_name: book_reservation, arguments: {cabin: business, payment_methods: [{amount: 50}, {amount: 4200}]}, expect: pending_approval}
  - {tool_name: update_reservation_baggages, arguments: {payment_id: certificate_1}, expect: deny, expect_rule: no certificates for changes}
  - {tool_name: send_certificate, arguments: {amount: 100}, expect: audit}
  - {tool_name: send_certificate, arguments: {amount: 500}, expect: pending_approval}
  - {tool_name: delete_user, expect: deny}
