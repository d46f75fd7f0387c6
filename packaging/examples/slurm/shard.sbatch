#!/bin/sh
#SBATCH --job-name=blobcheck
#SBATCH --output=shard-%a.log
# usage: sbatch --array 0-(SHARDS-1) shard.sbatch STORE SHARDS
# merge joins only shards of one host, so every node reports the cluster's name.
exec blobcheck check "$1" --shard "$SLURM_ARRAY_TASK_ID/$2" --host "$SLURM_CLUSTER_NAME" \
  --no-state --quiet --report "shard-$SLURM_ARRAY_TASK_ID.json"
