#!/bin/bash
# Runs a command on a Slurm cluster of one node that listens on loopback only, and then removes it.
#
#     scripts/one_node_slurm.sh .venv/bin/pytest tests/sweeps/test_slurm.py
#
# It needs root and Debian's slurm-wlm. Nothing under /etc is read or changed.
set -euo pipefail

home=$(mktemp -d)
host=$(hostname -s)
daemons=()

stop() {
    scancel --me 2>/dev/null || true
    for _ in {1..15}; do [[ $(squeue --noheader 2>/dev/null) ]] && sleep 1 || break; done
    kill "${daemons[@]}" 2>/dev/null || true
    wait
    rm -rf "$home"
}

await() {
    for _ in {1..60}; do eval "$1" && return || sleep 0.5; done
    tail "$home"/*.log >&2
    exit 1
}

export SLURM_CONF=$home/slurm.conf
export RLNLG_TEST_SLURM=1 # Lets the tests submit jobs, which they never do to any other cluster.
chmod 755 "$home"
mkdir "$home/state" "$home/spool"
echo CgroupPlugin=cgroup/v1 >"$home/cgroup.conf"
cat >"$SLURM_CONF" <<CONF
ClusterName=loopback
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
# A requeued job waits until its credential has expired.
AuthInfo=socket=$home/munge.socket,cred_expire=10
ProctrackType=proctrack/linuxproc
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=sched_interval=2,batch_sched_delay=0
KillWait=5
NodeName=$host NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=2048
PartitionName=trial Nodes=ALL Default=YES
CONF

trap stop EXIT
mungekey --create --keyfile="$home/munge.key"
munged --foreground --force --key-file="$home/munge.key" --socket="$home/munge.socket" \
    --pid-file="$home/munge.pid" --seed-file="$home/munge.seed" 2>"$home/munged.log" &
daemons+=($!)
await '[[ -S $home/munge.socket ]]'
for daemon in slurmctld slurmd; do
    $daemon -D >"$home/$daemon.log" 2>&1 &
    daemons+=($!)
done
await '[[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]'

"$@"
