# Envoy on 127.0.0.1:10000, asking Toolgate about each request to an MCP server
# (/mcp) or an LLM API (/v1/). Run it with an agent key: see docs/envoy.md.
#
#   TOOLGATE_KEY=... envoy -c envoy.yaml
static_resources:
  listeners:
    - name: agents
      address: {socket_address: {address: 127.0.0.1, port_value: 10000}}
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: agents
                access_log:
                  - name: envoy.access_loggers.stdout
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StdoutAccessLog
                      log_format:
                        json_format:
                          path: "%REQ(:PATH)%"
                          status: "%RESPONSE_CODE%"
                          toolgate: "%DYNAMIC_METADATA(envoy.filters.http.ext_authz)%"
                route_config:
                  virtual_hosts:
                    - name: all
                      domains: ["*"]
                      routes:
                        - match: {path_separated_prefix: /mcp}
                          route: {cluster: mcp, timeout: 0s}
                          typed_per_filter_config:
                            envoy.filters.http.ext_authz:
                              "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthzPerRoute
                              check_settings:
                                # This server's tool refund is shop.refund in the policy. `policy` may be set here too.
                                context_extensions: {tool_prefix: shop}
                        - match: {prefix: /v1/}
                          route: {cluster: llm, timeout: 0s}
                http_filters:
                  - name: envoy.filters.http.ext_authz
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                      grpc_service:
                        envoy_grpc: {cluster_name: toolgate}
                        timeout: 5s
                        initial_metadata:
                          - {key: authorization, value: "Bearer %ENVIRONMENT(TOOLGATE_KEY)%"}
                      # While Toolgate is down or hung, nothing passes.
                      failure_mode_allow: false
                      status_on_error: {code: ServiceUnavailable}
                      # Toolgate must see the whole body, byte for byte. A larger one gets 413.
                      with_request_body: {max_request_bytes: 15728640, allow_partial_message: false, pack_as_bytes: true}
                      # The upstream's credentials are none of Toolgate's business.
                      disallowed_headers:
                        patterns: [{exact: authorization}, {exact: x-api-key}, {exact: cookie}]
                      # Where an earlier jwt_authn filter leaves the token that names the agent.
                      metadata_context_namespaces: [envoy.filters.http.jwt_authn]
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
    - name: toolgate
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config: {http2_protocol_options: {}}
      load_assignment:
        cluster_name: toolgate
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 7411}}}
    - name: mcp
      load_assignment:
        cluster_name: mcp
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 8000}}}
    - name: llm
      load_assignment:
        cluster_name: llm
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 4000}}}
