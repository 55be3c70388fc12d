# Two replicas, a durable Redis, and a policy in a ConfigMap. See docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [toolgate.yaml, redis.yaml]
images:
  # Name the image that you built from the Dockerfile.
  - {name: toolgate, newName: toolgate, newTag: latest}
configMapGenerator:
  - name: toolgate-policies
    files: [default.yaml]
    # With a fixed name, an edit reloads in the running pods and restarts none.
    options: {disableNameSuffixHash: true}
