"""A real two-node Slurm, in network and process namespaces of its own: no other Slurm is touched."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from jobs import LAUNCH_ENVIRONMENT

PROGRAMS = ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "nsenter")
CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort=16817
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket,cred_expire=5
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
TmpFS={folder}/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
SlurmctldLogFile={folder}/controller.log
SlurmdLogFile={folder}/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
MpiDefault=none
ReturnToService=2
KillWait=5
MailProg=/bin/true
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 Port=16821 CPUs=4 RealMemory=4000
NodeName=n2 NodeHostname={host} NodeAddr=127.0.0.1 Port=16822 CPUs=4 RealMemory=4000
PartitionName=debug Nodes=n1,n2 Default=YES MaxTime=INFINITE State=UP
PartitionName=urgent Nodes=n1,n2 PriorityTier=2 PreemptMode=OFF MaxTime=INFINITE State=UP
"""
# Names resolve only if there is an address besides 127.0.0.1. Each node needs its own shared memory.
# All processes end when `read` does.
START = """
ip link set lo up && ip address add 127.0.0.2/8 dev lo && mkdir state n1 n2 || exit
(umask 077; head -c 128 /dev/urandom > munge.key)
munged --force --key-file=$PWD/munge.key --socket=$PWD/munge.socket --pid-file=$PWD/munge.pid \\
    --log-file=$PWD/munge.log --seed-file=$PWD/munge.seed || exit
node() { unshare --mount sh -c "mount -t tmpfs shared /dev/shm && slurmd -N $1"; }
slurmctld -c && node n1 && node n2 && echo started && read
"""


class Slurm:
    def __init__(self, process, environment):
        self._enter, self._environment = ["nsenter", f"--net=/proc/{process.pid}/ns/net"], environment

    def __call__(self, *words, **variables):
        """Run a command on the cluster's login node, and return its output."""
        done = subprocess.run(
            [*self._enter, *map(str, words)],
            env=self._environment | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def until(self, is_there):
        deadline = time.monotonic() + 120
        while not is_there():
            assert time.monotonic() < deadline, self("squeue")
            time.sleep(0.1)

    def outcome(self, job):
        """Waits for the job to end. Returns its fields, such as JobState."""
        self.until(lambda: not self("squeue", "--noheader", "--jobs", job))
        return dict(word.partition("=")[::2] for word in self("scontrol", "show", "job", job).split())


@pytest.fixture(scope="package")
def slurm():
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin", "/sbin"])
    if missing := [program for program in PROGRAMS if not shutil.which(program, path=path)]:
        pytest.skip(f"Slurm is not installed: there is no {missing[0]}")
    isolated = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid() or subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("a private Slurm needs root, and the right to make namespaces")
    with tempfile.TemporaryDirectory(prefix="slurm-") as folder:  # a socket's path must be short
        host = socket.gethostname().partition(".")[0]
        Path(folder, "slurm.conf").write_text(CONFIGURATION.format(host=host, folder=folder))
        Path(folder, "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        environment = {name: value for name, value in os.environ.items() if not name.startswith("SLURM_")}
        environment |= LAUNCH_ENVIRONMENT | {"PATH": path, "SLURM_CONF": f"{folder}/slurm.conf"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(
            [*isolated, "bash", "-c", START], cwd=folder, env=environment, **pipes
        ) as process:
            assert process.stdout.readline() == "started\n"
            cluster = Slurm(process, environment)
            cluster.until(lambda: cluster("sinfo", "--noheader", "--format=%D %t") == "2 idle")
            yield cluster
