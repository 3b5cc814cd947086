# One build on a Ray cluster of its own. It needs the KubeRay operator, the image of deploy/Dockerfile in a registry
# of yours, a Prefect server that the pods reach, and two secrets:
#
#   kubectl create secret generic verimill-cluster --from-env-file=cluster.env
#       RAY_AUTH_TOKEN, PREFECT_API_URL, PREFECT_API_AUTH_STRING, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY
#   kubectl create secret generic verimill-teacher --from-env-file=teacher.env
#       OPENAI_API_KEY
#
# The job runs on the head, so only the head gets the teacher's key. Applying it again resumes the run.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: verimill-build
spec:
  entrypoint: >-
    verimill run s3://my-bucket/seeds --out s3://my-bucket/runs/first
    --model gpt-5-mini --concurrency 128 --max-cost 500 --ray-address auto
  shutdownAfterJobFinishes: true
  submitterPodTemplate:
    spec:
      restartPolicy: Never
      containers:
        - name: submitter
          image: &image registry.example.com/verimill:0.2.0
          env: &env [{name: RAY_AUTH_MODE, value: token}]
          envFrom: [{secretRef: {name: verimill-cluster}}]
  rayClusterSpec:
    rayVersion: "2.61.0"
    headGroupSpec:
      rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}
      template:
        spec:
          containers:
            - name: head
              image: *image
              env: *env
              envFrom: [{secretRef: {name: verimill-cluster}}, {secretRef: {name: verimill-teacher}}]
              resources: {limits: {cpu: "4", memory: 8Gi}}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 4
        minReplicas: 4
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: *image
                env: *env
                envFrom: [{secretRef: {name: verimill-cluster}}]
                resources: {limits: {cpu: "4", memory: 12Gi}}
