# kubectl apply --kustomize deploy. Kafka and Redis are yours; see docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - kubernetes/setup.yaml
  - kubernetes/worker.yaml
  - kubernetes/scaling.yaml
  - kubernetes/console.yaml

images:
  - name: streamnb
    newName: registry.example.com/streamnb
    newTag: 0.1.0

# A generated ConfigMap is named for its content, so a changed setting rolls the pods.
configMapGenerator:
  - name: streamnb-settings
    files:
      - streamnb.toml
  - name: streamnb-addresses
    literals:
      - STREAMNB_KAFKA__BOOTSTRAP_SERVERS=kafka.kafka.svc.cluster.local:9092
      - STREAMNB_REDIS__URL=redis://redis.redis.svc.cluster.local:6379/0
