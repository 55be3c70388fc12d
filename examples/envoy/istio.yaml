# Checks every request to the pods of an MCP server, with the provider of istio-mesh.yaml.
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: {name: toolgate, namespace: shop}
spec:
  selector:
    matchLabels: {app: shop-mcp}
  action: CUSTOM
  provider: {name: toolgate}
  rules: [{}]
---
apiVersion: v1
kind: Service
metadata: {name: toolgate, namespace: toolgate}
spec:
  selector: {app: toolgate}
  ports:
    - {name: grpc, port: 7411, appProtocol: grpc}
---
# A provider sends no key, so Toolgate runs, with a sidecar, as
#   toolgate serve --listen :7411 --allow-anonymous --policy ...
# and the mesh says who may reach it. Add your reviewers and metrics scraper, but no agent.
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: {name: only-guarded-servers, namespace: toolgate}
spec:
  selector:
    matchLabels: {app: toolgate}
  action: ALLOW
  rules:
    - from:
        - source: {principals: [cluster.local/ns/shop/sa/shop-mcp]}
