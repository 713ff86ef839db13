apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamnb-console
spec:
  # One process hands out the review queue, so that two analysts never get the same item.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: streamnb, app.kubernetes.io/component: console}
  template:
    metadata:
      labels: {app.kubernetes.io/name: streamnb, app.kubernetes.io/component: console}
    spec:
      # A Service called streamnb-* would add variables that look like settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: console
          image: streamnb
          args: [console]
          envFrom:
            - configMapRef: {name: streamnb-addresses}
            - secretRef: {name: streamnb-secrets, optional: true}
          env:
            - name: STREAMNB_CONSOLE__TOKEN
              valueFrom:
                secretKeyRef: {name: streamnb-console, key: token}
          ports:
            - {name: http, containerPort: 8400}
          # It answers only once it has replayed the labels.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 360
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 1280Mi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/streamnb, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            - {name: queue, mountPath: /var/lib/streamnb}
      volumes:
        - {name: settings, configMap: {name: streamnb-settings}}
        - {name: tmp, emptyDir: {}}
        - {name: queue, persistentVolumeClaim: {claimName: streamnb-console}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: streamnb-console
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: streamnb-console
spec:
  selector: {app.kubernetes.io/name: streamnb, app.kubernetes.io/component: console}
  ports:
    - {name: http, port: 8400, targetPort: http}
