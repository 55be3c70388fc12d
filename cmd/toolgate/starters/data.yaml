# A policy for a data analysis agent. Put in your own tools' names.
# Rules run from the top, and the first match wins.

# A call that no rule matches is denied, so a new tool is off until you add it.
default_verdict: deny

# Set this to true to see what would be stopped, without stopping it.
shadow_mode: false

# All the built-in rules, which run first: `toolgate presets` lists them.
autonomy: tight

rules:
  - label: schemas
    tool_name_glob: [db.list*, db.describe*]
    verdict: allow

  # SQL is not parsed, and a SELECT can call a function that writes. Give the
  # agent a read-only database role as well.
  - label: one SELECT
    tool_name_glob: db.query
    args_match:
      clauses:
        - {path: $.sql, op: regex, value: '^\s*(select|with)\b[^;]*;?\s*$', ignore_case: true}
        - {path: $.sql, op: regex, value: '\b(insert|update|delete|merge|into|drop|alter|create|truncate|grant|exec|execute)\b', ignore_case: true, not: true}
    verdict: audit
  - label: other SQL needs a person
    tool_name_glob: db.query
    verdict: pending_approval

  - label: files in the workspace
    tool_name_glob: [fs.read*, fs.write*, fs.list*]
    args_match:
      clauses:
        - {path: $.path, op: path_under, value: /srv/analysis}
    verdict: allow

  - label: no personal data in reports
    tool_name_glob: chat.post
    verdict: sanitize
    sanitize: {presets: [pii]}

tests:
  - {tool_name: db.query, arguments: {sql: SELECT count(*) FROM orders}, expect: audit}
  - {tool_name: db.query, arguments: {sql: SELECT 1; DROP TABLE orders}, expect: pending_approval}
  - {tool_name: db.query, arguments: {sql: WITH d AS (DELETE FROM orders RETURNING 1) SELECT 1}, expect: pending_approval}
  - {tool_name: fs.write, arguments: {path: /srv/analysis/out.csv}, expect: allow}
  - {tool_name: fs.read, arguments: {path: /srv/analysis/../../etc/passwd}, expect: deny}
  - tool_name: chat.post
    arguments: {text: Top buyer is ana@corp.example}
    expect: sanitize
    expect_arguments: {text: "Top buyer is [redacted:email]"}
