"""Locks on shared file systems, the choice of scheduler, and Slurm's short memory."""

import asyncio
import json
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from commands import spinodal_command

from spinodal.projects.project import Settings
from spinodal.workflow import Hooks, recover_on_start
from spinodal.workflow.recovery import Owner


@pytest.fixture
def owners():
    here = Owner.this_process()
    with (
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as live,
        subprocess.Popen(["true"]) as dead,
    ):
        dead.wait()
        gone = here._replace(pid=dead.pid)
        yield {
            "live": here._replace(pid=live.pid, command=["cat"]),
            "dead": gone,
            "its id reused": here._replace(pid=live.pid),
            "on another node": gone._replace(host="node7"),
            "in another container": gone._replace(namespace=1),
        }


@pytest.mark.parametrize(
    ("named", "dry", "cleared"),
    [
        (["dead"], False, True),
        (["dead", "its id reused"], False, True),
        (["dead"], True, False),
        (["dead", "live"], False, False),
        (["dead", "on another node"], False, False),
        (["in another container"], False, False),
        ([], False, False),
    ],
)
def test_locks_go_only_if_all_owners_are_known_dead(bench, owners, capsys, named, dry, cleared):
    bench.write(".snakemake/locks/0.output.lock", "results/a.zarr")
    for name in named:
        bench.write(f".snakemake/locks/{name}.owner", json.dumps(owners[name]))
    before = os.listdir(".snakemake/locks")
    workflow = MagicMock()
    recover_on_start(workflow)
    workflow.execute(SimpleNamespace(common_settings=SimpleNamespace(dryrun_exec=dry)))
    assert sorted(os.listdir(".snakemake/locks")) == ([] if cleared else sorted(before))
    assert ("node7" in capsys.readouterr().err) == ("on another node" in named)


@pytest.mark.parametrize("options", [[], ["--profile", "workflow/profiles/slurm"]])
def test_a_new_project_schedules_without_a_solver(bench, options):
    from snakemake.cli import parse_args

    spinodal_command("init", Path())
    assert parse_args([*options, "all"])[1].scheduler == "greedy"


@pytest.mark.parametrize("min_job_age", [30, 60, 170])
def test_the_end_of_a_job_is_seen_before_slurm_forgets_it(bench, monkeypatch, min_job_age):
    """Snakemake's own executor asks a stand-in for squeue, by a simulated clock."""
    import snakemake_executor_plugin_slurm as plugin

    clock, end = SimpleNamespace(now=0), 1711

    async def sleep(seconds):
        clock.now += seconds
        assert clock.now < end + 3600, "still waiting for a job that is long over"

    async def squeue(command, logger):
        state = {"7": "RUNNING" if clock.now < end else "COMPLETED"}
        return (state if clock.now < end + min_job_age else {}), 0.0

    monkeypatch.setattr(asyncio, "sleep", sleep)
    monkeypatch.setattr(plugin, "query_job_status", squeue)
    monkeypatch.setattr(plugin, "get_min_job_age", lambda: min_job_age)
    monkeypatch.setattr("spinodal.workflow.slurm.cancel_jobs_at_exit", lambda *_: None)

    workflow = MagicMock(touch=False, local_exec=False)
    workflow.executor_settings.configure_mock(
        init_seconds_before_status_checks=10, status_attempts=1
    )
    executor = MagicMock(workflow=workflow, next_seconds_between_status_checks=10)
    executor.configure_mock(run_uuid="run", _status_query_calls=0, _status_query_total_seconds=0)
    executor.configure_mock(_status_query_min_seconds=0, _status_query_max_seconds=0)
    executor.get_status_command.return_value = "squeue"
    executor.sleep = lambda: plugin.Executor.sleep(executor)
    workflow.scheduler._executor = executor
    Hooks(workflow, MagicMock(settings=Settings())).start()

    async def wait(jobs):
        while jobs := [job async for job in plugin.Executor.check_active_jobs(executor, jobs)]:
            await executor.sleep()

    asyncio.run(wait([job := MagicMock(external_jobid="7")]))
    executor.report_job_success.assert_called_once_with(job)
