# Checks the store before Ollama starts. Both containers must run as the store's owner.
# An init container runs when the pod starts, and not when only the server restarts.
apiVersion: v1
kind: Pod
metadata:
  name: ollama
spec:
  initContainers:
    - name: blobcheck
      image: localhost/blobcheck # Built from ../container/Containerfile.
      imagePullPolicy: IfNotPresent
      args: [prestart, /data/models, --repair, --offline, --quarantine, --state-dir, /data/blobcheck]
      volumeMounts:
        - {name: data, mountPath: /data}
  containers:
    - name: ollama
      image: ollama/ollama
      env:
        - {name: OLLAMA_MODELS, value: /data/models}
      volumeMounts:
        - {name: data, mountPath: /data}
  volumes:
    - name: data
      persistentVolumeClaim: {claimName: ollama}
