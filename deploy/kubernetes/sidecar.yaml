# A gateway in each pod of an application. Kubernetes 1.29 and later start it before the
# application, and stop it after.
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-shapegate
data:
  shapegate.yaml: |
    version: 1
    # The kubelet and Prometheus come from outside the pod.
    admin: 0.0.0.0:9464
    threads: 1
    limits:
      buffered_bytes: 128MB
    upstreams:
      - upstream: mongodb://mongodb-0.mongodb,mongodb-1.mongodb,mongodb-2.mongodb/?replicaSet=rs0
        mode: observe
        listen: 127.0.0.1:27100
        map: access-map.yaml
  access-map.yaml: |
    version: 1
    patterns:
      order-by-id:
        mongodb: { find: shop.orders, filter: { _id: <objectId> } }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 2
  selector:
    matchLabels: { app: shop }
  template:
    metadata:
      labels: { app: shop, shapegate: sidecar }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      initContainers:
        - name: shapegate
          restartPolicy: Always
          # Build it from the Dockerfile, and push it to your own registry.
          image: registry.example/shapegate:0.1.0
          args: [serve, --config, /etc/shapegate/shapegate.yaml]
          ports:
            - { name: admin, containerPort: 9464 }
          startupProbe:
            httpGet: { path: /readyz, port: admin }
            periodSeconds: 1
            failureThreshold: 30
          livenessProbe:
            httpGet: { path: /healthz, port: admin }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 50m, memory: 32Mi }
            # Above limits.buffered_bytes.
            limits: { memory: 384Mi }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          volumeMounts:
            # The whole folder: a file that is mounted with subPath is never updated.
            - { name: shapegate, mountPath: /etc/shapegate, readOnly: true }
      containers:
        - name: shop
          image: registry.example/shop:1.0.0
          env:
            - name: MONGODB_URI
              value: mongodb://127.0.0.1:27100,127.0.0.1:27101,127.0.0.1:27102/?replicaSet=rs0
      volumes:
        - name: shapegate
          configMap: { name: shop-shapegate }
---
# Keeps out pods that have no sidecar. It cannot tell the containers of one pod apart, so only
# replicated.yaml stops an application that dials the database itself.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: mongodb-only-from-sidecars
spec:
  podSelector:
    matchLabels: { app: mongodb }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { shapegate: sidecar }
        - podSelector:
            matchLabels: { app: mongodb }
      ports:
        - port: 27017
