# Needs KEDA. It reads the group's lag from Kafka, so it also sees partitions that no worker has.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: streamnb-worker
spec:
  scaleTargetRef: {name: streamnb-worker}
  minReplicaCount: 2
  # Half the partitions in setup.yaml: with more workers, one may get the labelled topic's partition alone.
  maxReplicaCount: 6
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # A new worker replays labels before it helps, so give it time before adding more.
        scaleUp:
          policies: [{type: Pods, value: 2, periodSeconds: 120}]
        scaleDown:
          stabilizationWindowSeconds: 600
  triggers:
    - type: kafka
      metadata:
        bootstrapServersFromEnv: STREAMNB_KAFKA__BOOTSTRAP_SERVERS
        # These two follow the setting `name`.
        consumerGroup: streamnb
        topic: streamnb.unlabelled
        # One worker for this many waiting messages.
        lagThreshold: "200000"
        offsetResetPolicy: earliest
        # A backlog that waits for the first labels is no reason to add workers.
        excludePersistentLag: "true"
