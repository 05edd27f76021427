# Two gateways behind one Service, in front of a replica set whose pods have the label app: mongodb.
# Applications connect to mongodb://shapegate:27100,shapegate:27101,shapegate:27102/?replicaSet=rs0
apiVersion: v1
kind: ConfigMap
metadata:
  name: shapegate
data:
  shapegate.yaml: |
    version: 1
    admin: 0.0.0.0:9464
    limits:
      # Until the Service has stopped sending new connections to this pod.
      drain_delay: 5s
    upstreams:
      - upstream: mongodb://mongodb-0.mongodb,mongodb-1.mongodb,mongodb-2.mongodb/?replicaSet=rs0
        mode: observe
        listen: 0.0.0.0:27100
        # From other namespaces, applications need the Service's full name here.
        advertise: shapegate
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
  name: shapegate
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  selector:
    matchLabels: { app: shapegate }
  template:
    metadata:
      labels: { app: shapegate }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      # Otherwise the Service would set variables that begin with SHAPEGATE_.
      enableServiceLinks: false
      # Past drain_delay and drain_timeout together.
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: shapegate }
      containers:
        - name: shapegate
          # Build it from the Dockerfile, and push it to your own registry.
          image: registry.example/shapegate:0.1.0
          args: [serve, --config, /etc/shapegate/shapegate.yaml]
          env:
            # Without this Secret, the status page and the API stay closed.
            - name: SHAPEGATE_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: { name: shapegate-admin, key: token, optional: true }
          ports:
            - { name: admin, containerPort: 9464 }
          readinessProbe:
            httpGet: { path: /readyz, port: admin }
            periodSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: admin }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 250m, memory: 128Mi }
            # Above limits.buffered_bytes, which is 512MB by default.
            limits: { memory: 1Gi }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          volumeMounts:
            # The whole folder: a file that is mounted with subPath is never updated.
            - { name: config, mountPath: /etc/shapegate, readOnly: true }
      volumes:
        - name: config
          configMap: { name: shapegate }
---
apiVersion: v1
kind: Service
metadata:
  name: shapegate
spec:
  selector: { app: shapegate }
  # One for each member, with the numbers that the gateway listens on.
  ports:
    - { name: member-0, port: 27100 }
    - { name: member-1, port: 27101 }
    - { name: member-2, port: 27102 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: shapegate
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: shapegate }
---
# Stops applications from going round the gateway. Add whatever else must reach the database
# directly, such as backups and its operator.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: mongodb-only-through-shapegate
spec:
  podSelector:
    matchLabels: { app: mongodb }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - { key: app, operator: In, values: [shapegate, mongodb] }
      ports:
        - port: 27017
