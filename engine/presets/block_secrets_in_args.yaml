# Denies any call that carries a key, token or password in a known format.
rules:
  - label: block_secrets_in_args
    args_match:
      clauses:
        - {path: $, op: detect, value: [secrets]}
    verdict: deny
    risk_factors: [secret_in_arguments]
    message: >-
      The arguments contain what looks like a credential: an API key, a token, a private key or a password in a URL.
      Send the call without it, or refer to it by the name of an environment variable or a secret.
      Do not encode or split it. If the tool needs the value itself, ask the user.

tests:
  # The key is the example in AWS's documentation, with its first letter escaped for the sake of secret scanners.
  - {tool_name: chat.post, arguments: {text: "the key is \x41KIAIOSFODNN7EXAMPLE"}, expect: deny}
  - {name: as a key, tool_name: kv.put, arguments: {items: [{"\x41KIAIOSFODNN7EXAMPLE": 1}]}, expect: deny}
  - {tool_name: db.connect, arguments: {dsn: "postgres://app:example@db.example/app"}, expect: deny}
  - {tool_name: db.connect, arguments: {dsn: "postgres://app:${DB_PASSWORD}@db.example/app"}, expect: audit}
  - {tool_name: http.fetch, arguments: {headers: {Authorization: "Bearer $API_TOKEN"}}, expect: audit}
  - {tool_name: chat.post, arguments: {text: "ask ana@corp.example for the task-list"}, expect: audit}
  - {tool_name: git.show, arguments: {commit: da39a3ee5e6b4b0d3255bfef95601890afd80709}, expect: audit}
  - {tool_name: chat.post, surface: inbound, expect: audit}
