apiVersion: apps/v1
kind: Deployment
metadata:
  name: toolgate
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: toolgate}
  template:
    metadata:
      labels: {app.kubernetes.io/name: toolgate}
    spec:
      automountServiceAccountToken: false
      # Service links are variables named TOOLGATE_…, which Toolgate would take for settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: toolgate}
      containers:
        - name: toolgate
          image: toolgate
          args: [serve, --policy=/etc/toolgate, --log-format=json]
          env:
            - name: TOOLGATE_ADMIN_KEY
              valueFrom:
                secretKeyRef: {name: toolgate, key: admin-key}
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: toolgate, key: redis-password}
            - name: TOOLGATE_REDIS
              value: redis://:$(REDIS_PASSWORD)@toolgate-redis:6379
          ports:
            - {name: api, containerPort: 7411}
          startupProbe:
            httpGet: {path: /readyz, port: api}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: api}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: api}
            timeoutSeconds: 5
          lifecycle:
            # Lets the Service drop this pod before its port closes. It needs Kubernetes 1.30.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # A mount with subPath would never see an edit.
            - {name: policies, mountPath: /etc/toolgate, readOnly: true}
      volumes:
        - name: policies
          configMap: {name: toolgate-policies}
---
apiVersion: v1
kind: Service
metadata:
  name: toolgate
spec:
  selector: {app.kubernetes.io/name: toolgate}
  ports:
    - {name: api, port: 7411, targetPort: api}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: toolgate
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: toolgate}
