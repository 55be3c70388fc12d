name: shadow
shadow_mode: true
rules:
  - {tool_name_glob: wipe, verdict: deny}
  - {tool_name_glob: mail, verdict: sanitize, sanitize: {presets: [email]}}
