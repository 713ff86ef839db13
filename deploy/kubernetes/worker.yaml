apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamnb-worker
spec:
  # No replicas here: scaling.yaml owns that number.
  selector:
    matchLabels: {app.kubernetes.io/name: streamnb, app.kubernetes.io/component: worker}
  # Changed settings may mean a rebuild from the labels. The old workers serve until a new one is ready.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  progressDeadlineSeconds: 1800
  template:
    metadata:
      labels: {app.kubernetes.io/name: streamnb, app.kubernetes.io/component: worker}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      # Time to commit the last batch and write a snapshot.
      terminationGracePeriodSeconds: 60
      # A Service called streamnb-* would add variables that look like settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: streamnb
          args: [run]
          envFrom:
            - configMapRef: {name: streamnb-addresses}
            - secretRef: {name: streamnb-secrets, optional: true}
          ports:
            - {name: http, containerPort: 9464}
          # /healthz also answers during a replay and while Kafka is away: a restart would help with neither.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 1792Mi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/streamnb, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: settings, configMap: {name: streamnb-settings}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: streamnb-worker
spec:
  maxUnavailable: 1
  # Workers that wait for their first labels are not ready, and must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: streamnb, app.kubernetes.io/component: worker}
