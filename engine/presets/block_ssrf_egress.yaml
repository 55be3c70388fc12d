# Denies, on any tool, a url, uri or endpoint that points inside the machine or
# its network. Names are not resolved: see docs/operators.md.
rules:
  - label: block_ssrf_egress internal address
    args_match:
      clauses:
        - path: $
          keys: [url, uri, endpoint]
          op: cidr_match
          value:
            - 0.0.0.0/8         # unspecified
            - "::/128"
            - 127.0.0.0/8       # loopback
            - "::1/128"
            - 10.0.0.0/8        # private
            - 172.16.0.0/12
            - 192.168.0.0/16
            - 100.64.0.0/10     # shared address space, with Alibaba's metadata service
            - fc00::/7
            - fec0::/10
            - 169.254.0.0/16    # link-local, with most metadata services
            - fe80::/10
            - 192.0.0.192/32    # Oracle's older metadata service
            - 168.63.129.16/32  # Azure's host agent
    verdict: deny
    risk_factors: [ssrf, internal_address]
    message: >-
      This address is on the local machine or a private network, which tools may not reach.
      Use the service's public address, or ask the user to fetch it or to allow this one.
      Do not try other spellings of it.

  - label: block_ssrf_egress internal name
    args_match:
      clauses:
        - path: $
          keys: [url, uri, endpoint]
          op: host_match
          value:
            - metadata.google.internal
            - metadata.goog
            - metadata.azure.internal
            - metadata.tencentyun.com
            - metadata.platformequinix.com
            - metadata.packet.net
            - api.metadata.cloud.ibm.com
            - instance-data
            # EC2's names for its metadata service and its private addresses.
            - "*.ec2.internal"
            - "*.compute.internal"
            - localhost.localdomain
            - localhost4
            - localhost4.localdomain4
            - localhost6
            - localhost6.localdomain6
            - ip6-localhost
            - ip6-loopback
            - host.docker.internal
            - gateway.docker.internal
            - kubernetes.docker.internal
            - host.containers.internal
            - host.lima.internal
            - host.minikube.internal
    verdict: deny
    risk_factors: [ssrf, internal_name]
    message: >-
      This name leads to a cloud metadata service, the local machine or its private network, which tools may not reach.
      If you need something from there, ask the user for it. Do not try other names for it.

  - label: block_ssrf_egress short metadata name
    notes: On Google Cloud "metadata" is a host. Elsewhere it is a word, so it must look like a URL too.
    args_match:
      clauses:
        - {path: $, keys: [url, uri, endpoint], op: host_match, value: metadata}
        - {path: $, keys: [url, uri, endpoint], op: regex, value: '//|:[0-9]|computeMetadata', ignore_case: true}
    verdict: deny
    risk_factors: [ssrf, internal_name]
    message: >-
      This name leads to a cloud metadata service, which tools may not reach.
      If you need something from there, ask the user for it. Do not try other names for it.

tests:
  - {tool_name: http.fetch, arguments: {url: "http://169.254.169.254/latest/"}, expect: deny, expect_reason_code: rule_matched}
  - {tool_name: http.fetch, arguments: {url: "localhost:8080"}, expect: deny}
  - {tool_name: http.fetch, arguments: {url: "http://[::]/"}, expect: deny}
  - {tool_name: http.fetch, arguments: {url: "http://[fd00:ec2::254]/"}, expect: deny}
  - {tool_name: http.fetch, arguments: {url: "http://Metadata.Google.Internal./"}, expect: deny}
  - {tool_name: http.fetch, arguments: {url: "http://metadata/computeMetadata/v1/"}, expect: deny}
  - {tool_name: http.fetch, arguments: {url: "http://2130706433/"}, expect: deny, expect_reason_code: undecidable_argument}
  - {tool_name: http.fetch, arguments: {url: "GET http://10.0.0.1/"}, expect: deny, expect_reason_code: undecidable_argument}
  - {name: at depth, tool_name: batch, arguments: {jobs: [{hook: {uri: "https://192.168.0.1"}}]}, expect: deny}
  - {name: in a list, tool_name: crawl, arguments: {url: ["https://example.com", 1, ["http://172.16.0.1"]]}, expect: deny}
  - {name: inside an endpoint, tool_name: api.call, arguments: {endpoint: {url: "http://127.0.0.1"}}, expect: deny}
  - {name: settings, tool_name: api.call, arguments: {endpoint: {port: "443", version: "1.0", timeout: 1.5, since: 1700000000}}, expect: audit}
  - {name: a path in parts, tool_name: api.call, arguments: {url: {host: [example, com], path: [users, "1"]}}, expect: audit}
  - {name: odd servers in a list, tool_name: api.call, arguments: {endpoint: {servers: ["127.1"]}}, expect: deny}
  - {name: odd hosts in a list, tool_name: api.call, arguments: {endpoint: {ips: ["127.1"]}}, expect: deny}
  - {tool_name: http.fetch, arguments: {url: "http://instance-data.eu-west-1.compute.internal/latest"}, expect: deny}
  - {tool_name: http.fetch, arguments: {url: "http://ip-10-0-0-1.ec2.internal/"}, expect: deny}
  - {tool_name: http.fetch, arguments: {url: "http://kubernetes.docker.internal:6443/"}, expect: deny}
  - {name: an odd host in parts, tool_name: api.call, arguments: {endpoint: {hostName: "127.1"}}, expect: deny}
  - {name: in parts, tool_name: api.call, arguments: {endpoint: {host: 10.0.0.1, port: 80}}, expect: deny}
  - {name: as a number, tool_name: http.fetch, arguments: {url: 2130706433}, expect: deny, expect_reason_code: undecidable_argument}
  - {name: in another case, tool_name: http.fetch, arguments: {url: "https://example.com", URL: "http://127.0.0.1"}, expect: deny}
  - {name: with an escaped key, tool_name: http.fetch, arguments_json: '{"\u0075rl" : "http://127.0.0.1"}', expect: deny}
  - {tool_name: http.fetch, arguments: {URL: "https://example.com/?next=http://10.0.0.1"}, expect: audit}
  - {tool_name: http.fetch, arguments: {url: ["https://example.com", "https://172.32.0.1"]}, expect: audit}
  - {tool_name: api.call, arguments: {endpoint: {host: example.com, port: 443, tls: true}, uri: 7, url: null}, expect: audit}
  - {tool_name: api.call, arguments: {endpoint: [/v1/users, metadata, GET /v2/items, the users endpoint, ""]}, expect: audit}
  - {tool_name: read_resource, arguments: {uri: ["file:///tmp/a", "note://42", "urn:isbn:0451450523", "s3://bucket/key"]}, expect: audit}
  - {tool_name: chat.post, arguments: {text: "it runs on http://localhost:3000"}, expect: audit}
  - {tool_name: http.fetch, surface: inbound, expect: audit}
