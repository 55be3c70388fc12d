# An allow-list: the agent may read the CRM, and nothing else.
default_verdict: deny
rules:
  - label: no bulk reads
    tool_name_glob: crm.search
    args_match:
      clauses:
        - {path: $.limit, op: gt, value: 200}
    verdict: deny
    message: Ask for at most 200 records, and page through the rest.
  - label: CRM reads
    tool_name_glob: [crm.get*, crm.list*, crm.search]
    verdict: allow
tests:
  - {tool_name: crm.get_contact, arguments: {id: 7}, expect: allow}
  - {name: the same tool as an MCP client spells it, tool_name: mcp__crm__get_contact, expect: allow}
  - {tool_name: crm.search, arguments: {q: acme, limit: 50}, expect: allow}
  - {name: with no limit the CRM sends its usual first page, tool_name: crm.search, arguments: {q: acme}, expect: allow}
  - {tool_name: crm.search, arguments: {q: "", limit: 100000}, expect: deny, expect_rule: no bulk reads}
  - {tool_name: crm.delete_contact, arguments: {id: 7}, expect: deny, expect_reason_code: default_verdict}
  - {name: other tools are hidden from the model, tool_name: shell.exec, surface: inbound, expect: deny}
