# Runs a study as a Kubernetes Indexed Job. It needs an image that has redteam, a ReadWriteMany claim `study` that holds
# the study's folder, and a Secret `model-keys`. When it is done, run this in that folder:
#
#   redteam merge results/RUN.shard-*-of-8 --name RUN
apiVersion: batch/v1
kind: Job
metadata:
  name: redteam
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  # A pod that is tried again resumes its shard.
  backoffLimitPerIndex: 2
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 90
      containers:
        - name: shard
          image: your-redteam-image
          # The number after `auto/` must equal `completions`.
          command: [redteam, run, configs/default.yaml, --shard, auto/8]
          workingDir: /study
          envFrom:
            - secretRef:
                name: model-keys
          volumeMounts:
            - name: study
              mountPath: /study
      volumes:
        - name: study
          persistentVolumeClaim:
            claimName: study
