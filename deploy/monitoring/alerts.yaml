# Prometheus alert rules, for replicas that are scraped as the job "toolgate".
groups:
  - name: toolgate
    rules:
      - alert: ToolgateDown
        expr: absent(up{job="toolgate"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "No replica answers, so agents' tool calls are being stopped."}
      - alert: ToolgateStoreUnavailable
        expr: toolgate_keys_out_of_step == 1 or toolgate_policies_out_of_step == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot use its store, and hears of no revoked key or changed policy."}
      - alert: ToolgateDenyingForWantOfStore
        expr: >-
          increase(toolgate_held_calls_total{outcome="store_unavailable"}[5m]) > 0
          or increase(toolgate_limited_calls_total{reason_code="store_unavailable"}[5m]) > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} denies calls that need a hold or a budget. Is the store down or full?"}
      - alert: ToolgatePolicyBroken
        expr: toolgate_policy_files_failing > 0 or toolgate_stored_policies_failing > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot load a policy. With a broken file, it would not start again."}
      - alert: ToolgateReplicasDisagree
        expr: count by (policy) (count by (policy, version) (toolgate_policy_info)) > 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Replicas decide with different versions of {{ $labels.policy }}."}
      - alert: ToolgateUnknownPolicy
        expr: increase(toolgate_bad_calls_total{reason_code="unknown_policy"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Calls name a policy that is not loaded, and are denied."}
      - alert: ToolgateShedding
        expr: rate(toolgate_shed_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} keeps shedding load ({{ $labels.cause }}). Give it more memory, or add replicas."}
      - alert: ToolgateLosingEvents
        expr: increase(toolgate_events_lost_total[10m]) > 0 or increase(toolgate_decision_log_lost_total[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "Decisions of {{ $labels.instance }} are missing from the record."}
      - alert: ToolgateWebhooksFailing
        expr: increase(toolgate_webhooks_total{result!="delivered"}[15m]) > 0
        for: 20m
        labels: {severity: warning}
        annotations: {summary: "A webhook receiver keeps failing, so reviewers may not hear of holds."}
      - alert: ToolgateHoldsExpiring
        expr: sum(increase(toolgate_holds_total{state="expired"}[1h])) > 0.5 * sum(increase(toolgate_holds_total{state="pending"}[1h])) > 5
        labels: {severity: info}
        annotations: {summary: "Most holds expire unanswered or unused."}
      - alert: ToolgateStillInShadowMode
        expr: max by (policy) (toolgate_policy_shadow_mode) == 1
        for: 14d
        labels: {severity: info}
        annotations: {summary: "{{ $labels.policy }} has blocked nothing for two weeks."}
