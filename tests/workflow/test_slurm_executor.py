"""The mends to Snakemake's Slurm executor, on stand-ins. tests/slurm has the real executor and Slurm."""

import asyncio
import contextlib
import os
from unittest.mock import MagicMock

import pytest

from spinodal.workflow import slurm


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def write(name, body):
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)

    write("scancel", f'echo "$@" >> {tmp_path}/cancelled')
    write("sacct", "exit 1")
    return write


@contextlib.contextmanager
def mended():
    executor = MagicMock(run_uuid="run")
    with contextlib.ExitStack() as at_end:
        slurm.mend(executor, at_end)
        yield executor


def end_of(looks=2, **resources):
    """Return what Snakemake is told of job 7 within so many looks at the queue."""
    job = MagicMock(external_jobid="7", job=MagicMock(resources=resources))

    async def wait(jobs):
        for _ in range(looks):
            jobs = [job async for job in executor.check_active_jobs(jobs)]
        return jobs

    with mended() as executor:
        told = ["waiting"] * len(asyncio.run(wait([job])))
    told += ["success"] * executor.report_job_success.call_count
    (end,) = told + ["error"] * executor.report_job_error.call_count
    return end


@pytest.mark.parametrize(
    ("queue", "accounting", "end"),
    [
        ("PREEMPTED", "", "error"),
        ("TIMEOUT", "", "error"),
        ("COMPLETED", "", "success"),
        ("RUNNING", "", "waiting"),
        ("PENDING", "PREEMPTED", "waiting"),  # Slurm has requeued it
        ("", "CANCELLED by 1000", "error"),
        ("", "COMPLETED", "success"),
        ("", "", "waiting"),
    ],
)
def test_every_end_is_reported_once(command, queue, accounting, end):
    command("squeue", f"echo '7|{queue}'" if queue else "true")
    command("sacct", f"echo '7|{accounting}'" if accounting else "exit 1")
    assert end_of() == end


def test_a_forgotten_job_is_given_up_but_not_one_of_a_silent_controller(command):
    command("squeue", "true")
    assert end_of(looks=12) == "error"
    command("squeue", "exit 1")
    assert end_of(looks=12) == "waiting"


def test_a_job_is_looked_for_on_its_own_cluster(command):
    listing = "echo 'CLUSTER: other'; echo '7|FAILED'"
    command(
        "squeue", f"""case "$*" in *--clusters=other*) {listing};; *) echo '7|COMPLETED';; esac"""
    )
    assert end_of(clusters="other") == "error"


def test_jobs_are_cancelled_on_every_cluster(command, tmp_path):
    with mended() as executor:
        executor.run_jobs([MagicMock(resources={"clusters": "far"}), MagicMock(resources={})])
    calls = (tmp_path / "cancelled").read_text().splitlines()
    assert calls == ["--name run", "--clusters=far --name run"]


def test_no_variable_hides_a_job(command, monkeypatch):
    monkeypatch.setenv("SQUEUE_PARTITION", "short")
    command("squeue", """[ "$SQUEUE_PARTITION" ] || echo '7|COMPLETED'""")
    assert end_of() == "success"
