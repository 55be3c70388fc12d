# Registers Toolgate with the mesh: istioctl install -f istio-mesh.yaml
# If you have an IstioOperator file already, add the provider to it.
apiVersion: install.istio.io/v1alpha1
kind: IstioOperator
spec:
  meshConfig:
    extensionProviders:
      - name: toolgate
        envoyExtAuthzGrpc:
          service: toolgate.toolgate.svc.cluster.local
          port: 7411
          timeout: 5s # Istio's own default is 600s.
          failOpen: false
          statusOnError: "503"
          includeRequestBodyInCheck:
            maxRequestBytes: 15728640
            allowPartialMessage: false
            packAsBytes: true
