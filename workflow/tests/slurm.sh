#!/usr/bin/env bash
# Runs the workflow on a one-node Slurm of its own on loopback, kills one job, and checks that the scores are
# those of a single run. Needs slurm-wlm, munge, snakemake and snakemake-executor-plugin-slurm.
#
# Usage: workflow/tests/slurm.sh PATH_TO_GENOSCORE
set -euo pipefail
genoscore=$(realpath "$1")
workflow=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
cd "$work"
export PATH="$PATH:/usr/sbin" SLURM_CONF="$work/slurm.conf"
stop() {
  # Snakemake would wait for its jobs, and a job would outlive the daemons.
  kill -9 "${snakemake:-}" 2>/dev/null || true
  timeout 10 scancel --user "$(id -un)" 2>/dev/null && sleep 1
  jobs -p | xargs -r kill 2>/dev/null || true
  wait
  rm -rf "$work"
}
trap stop EXIT

find_free_port() { python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'; }
wait_for() {
  for _ in $(seq 240); do "$@" && return; sleep 0.5; done
  echo "timed out waiting for: $*" >&2
  find . -name "*.log" -exec tail -n 15 {} + >&2
  exit 1
}

mkdir state spool
mungekey --create --keyfile munge.key
munged --foreground --force --key-file munge.key --socket "$work/munge.socket" --pid-file munge.pid \
  --seed-file munge.seed 2>munge.log &
cat >slurm.conf <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmctldPort=$(find_free_port)
SlurmdPort=$(find_free_port)
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
MinJobAge=3600
NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=64000
PartitionName=all Nodes=node Default=YES
CONF
# Snakemake clears SLURM_* from a job's environment, so srun is told again where this Slurm is.
mkdir bin
printf '#!/bin/sh\nSLURM_CONF=%q exec %q "$@"\n' "$SLURM_CONF" "$(command -v srun)" >bin/srun
chmod +x bin/srun
PATH="$work/bin:$PATH"

wait_for test -S munge.socket
slurmctld -D >slurmctld.log 2>&1 &
slurmd -D -N node >slurmd.log 2>&1 &
wait_for sh -c 'sinfo -h -o %t 2>/dev/null | grep -qx idle'

"$genoscore" simulate --samples 500 --variants 3000 --quiet --out cohort
"$genoscore" score --geno cohort --weights cohort.weights.tsv --quiet --out whole
# The first job hangs, so that there is one to kill.
cat >wrapper <<WRAPPER
#!/bin/sh
if mkdir "$work/first" 2>/dev/null; then echo "\$SLURM_JOB_ID" >"$work/victim"; sleep 600; fi
exec "$genoscore" "\$@"
WRAPPER
chmod +x wrapper
cat >config.yaml <<CONFIG
{genoscore: $work/wrapper, genotypes: cohort, shards: 3, threads: 1, out: run, score: {weights: [cohort.weights.tsv]}}
CONFIG

# This Slurm keeps no accounts, so jobs are watched with squeue.
snakemake --snakefile "$workflow/Snakefile" --configfile config.yaml --workflow-profile "$workflow/profiles/slurm" \
  --slurm-no-account --slurm-status-command squeue --slurm-init-seconds-before-status-checks 2 >snakemake.log 2>&1 &
snakemake=$!
wait_for test -s victim
scancel "$(cat victim)"
wait "$snakemake" || { cat snakemake.log; exit 1; }
snakemake=

scontrol show job "$(cat victim)" | grep -q JobState=CANCELLED
paste whole.scores.tsv run.score.scores.tsv |
  awk 'NR > 1 && ($2 != $5 || ($3 - $6) ^ 2 > 1e-12) { exit 1 } END { if (NR != 501) exit 1 }'
echo "Job $(cat victim) was killed and run again, and the scores are the single run's."
