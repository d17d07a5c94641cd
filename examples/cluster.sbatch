#!/bin/bash
# A scheduler, one worker for each task of the job, and `sayso` with the arguments given:
#   sbatch --ntasks=4 --cpus-per-task=8 --gpus-per-task=1 examples/cluster.sbatch run mine.toml
# Submit it again to go on after the time limit.
host=$(hostname) port=$((20000 + SLURM_JOB_ID % 10000)) threads=${SLURM_CPUS_PER_TASK:-1}
quiet=(--no-dashboard --dashboard-address 127.0.0.1:0)
trap : TERM   # at the time limit, sayso first waits for the replies in flight
trap 'kill $(jobs -p) 2>/dev/null' EXIT

dask scheduler --host "$host" --port "$port" "${quiet[@]}" &
# Without --memory-limit 0, dask takes a model's weights for a leak.
srun --cpus-per-task="$threads" \
  dask worker "tcp://$host:$port" --nthreads "$threads" --memory-limit 0 "${quiet[@]}" &
sayso "$@" --scheduler "tcp://$host:$port"
