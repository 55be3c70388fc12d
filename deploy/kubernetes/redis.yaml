# Whoever can write to Redis can approve calls, so it has a password and only Toolgate may reach it.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: toolgate-redis
spec:
  serviceName: toolgate-redis
  selector:
    matchLabels: {app.kubernetes.io/name: toolgate-redis}
  template:
    metadata:
      labels: {app.kubernetes.io/name: toolgate-redis}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis:8
          args: [redis-server, --requirepass, $(REDIS_PASSWORD), --appendonly, "yes", --appendfsync, always, --maxmemory, 1gb, --maxmemory-policy, noeviction]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: toolgate, key: redis-password}
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: redis}
          resources:
            requests: {cpu: 250m, memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: toolgate-redis
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: toolgate-redis}
  ports:
    - {name: redis, port: 6379}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: toolgate-redis
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: toolgate-redis}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: toolgate}
      ports:
        - port: 6379
