#!/bin/sh
#SBATCH --job-name=blobcheck-merge
#SBATCH --output=merge.log
exec blobcheck merge shard-*.json --report store.txt --report store.json --report store.html
