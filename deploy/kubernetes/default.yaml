# The policy for calls that name none. It blocks nothing until shadow_mode is taken out.
shadow_mode: true
autonomy: tight
default_verdict: audit
rules:
  - {label: deploys need a person, tool_name_glob: deploy.*, verdict: pending_approval}
