#!/usr/bin/env bash
# Submits a study as a Slurm job array, and a job that merges it. Run it in a study that every node can reach:
#
#   bash slurm.sh configs/default.yaml RUN SHARDS
#
# Slurm's own variables (SBATCH_PARTITION, SBATCH_TIMELIMIT, ...) set the rest. After a failure, run it again: a
# finished shard makes no call.
set -euo pipefail
export CONFIG="${1:?give the config}" RUN="${2:?give the name of the run}" SHARDS="${3:?give the number of shards}"
export REDTEAM="${REDTEAM:-redteam}"

# `exec` lets redteam get the signal a minute before the time limit, and seal what it has.
# shellcheck disable=SC2016
array=$(sbatch --parsable --job-name "$RUN" --array "1-$SHARDS" --signal B:TERM@60 \
  --wrap 'exec "$REDTEAM" run "$CONFIG" --name "$RUN" --shard "auto/$SHARDS"')

# A shard with ungraded cases exits 1 and can still be merged, so it is `merge` that decides.
# shellcheck disable=SC2016
sbatch --job-name "$RUN-merge" --dependency "afterany:${array%%;*}" \
  --wrap '"$REDTEAM" merge results/"$RUN".shard-*-of-"$SHARDS" --name "$RUN"'
