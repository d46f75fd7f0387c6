# Checks one shared store in 8 shards. When it has ended, apply merge-job.yaml.
apiVersion: batch/v1
kind: Job
metadata:
  name: blobcheck-shards
spec:
  completionMode: Indexed
  completions: 8 # The N of --shard, below.
  parallelism: 8
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: shard
          image: localhost/blobcheck # Built from ../container/Containerfile.
          imagePullPolicy: IfNotPresent
          # Each pod has a host name of its own, and merge joins only shards of one host.
          # A shard that wrote its report has succeeded, whatever it found.
          command:
            - sh
            - -c
            - |
              report=/reports/blobcheck-shard-$JOB_COMPLETION_INDEX.json
              rm -f "$report"
              blobcheck /data/models --shard "$JOB_COMPLETION_INDEX/8" --host cluster \
                --no-state --quiet --report "$report"
              test -s "$report"
          volumeMounts:
            - {name: data, mountPath: /data, readOnly: true}
            - {name: reports, mountPath: /reports}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: ollama, readOnly: true}
        - name: reports
          persistentVolumeClaim: {claimName: blobcheck-reports} # ReadWriteMany.
