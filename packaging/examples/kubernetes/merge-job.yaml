# Joins the reports of shards-job.yaml, and fails unless the whole store is clean.
apiVersion: batch/v1
kind: Job
metadata:
  name: blobcheck-merge
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: merge
          image: localhost/blobcheck # Built from ../container/Containerfile.
          imagePullPolicy: IfNotPresent
          # The shards are removed, so that none can stand in for one that the next run lacks.
          command:
            - sh
            - -c
            - |
              trap 'rm -f /reports/blobcheck-shard-*.json' EXIT
              blobcheck merge /reports/blobcheck-shard-*.json \
                --report /reports/store.json --report /reports/store.html
          volumeMounts:
            - {name: reports, mountPath: /reports}
      volumes:
        - name: reports
          persistentVolumeClaim: {claimName: blobcheck-reports}
