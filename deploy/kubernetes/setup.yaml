# Creates the topics that are missing. A Job cannot be changed, so it removes itself for the next apply.
apiVersion: batch/v1
kind: Job
metadata:
  name: streamnb-setup
spec:
  ttlSecondsAfterFinished: 120
  template:
    spec:
      restartPolicy: OnFailure
      # A Service called streamnb-* would add variables that look like settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: setup
          image: streamnb
          args: [setup, --partitions, "12"]
          envFrom:
            - configMapRef: {name: streamnb-addresses}
            - secretRef: {name: streamnb-secrets, optional: true}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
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
