# Checks every request on the HTTPRoute shop-mcp, which is in Toolgate's namespace.
# From another namespace, the backendRef needs a ReferenceGrant.
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: SecurityPolicy
metadata: {name: toolgate, namespace: shop}
spec:
  targetRefs:
    - {group: gateway.networking.k8s.io, kind: HTTPRoute, name: shop-mcp}
  extAuth:
    grpc:
      backendRefs:
        - {name: toolgate, port: 7411}
    timeout: 5s
    failOpen: false
    statusOnError: 503
    bodyToExtAuth: {maxRequestBytes: 15728640, packAsBytes: true}
    contextExtensions:
      - {name: policy, type: Value, value: gateway}
      - {name: tool_prefix, type: Value, value: shop}
---
apiVersion: v1
kind: Service
metadata: {name: toolgate, namespace: shop}
spec:
  selector: {app: toolgate}
  ports:
    - {name: grpc, port: 7411, appProtocol: kubernetes.io/h2c}
---
# A SecurityPolicy sends no key, so Toolgate runs as
#   toolgate serve --listen :7411 --allow-anonymous --policy ...
# and the network says who may reach it. Add your reviewers and metrics scraper, but no agent.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: only-the-gateway, namespace: shop}
spec:
  podSelector:
    matchLabels: {app: toolgate}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: envoy-gateway-system}
      ports:
        - {port: 7411}
