"""Usage: bsub [OPTION...] COMMAND [ARGUMENT...]
       bsub [OPTION...] < SCRIPT

Submits a job that is written for LSF to Slurm. See man bsub for more.

  -n CORES[,MOST]     so many tasks, each on a core; -nnodes NODES takes whole nodes
  -W [HOURS:]MINUTES  the time limit
  -J NAME             the job's name; NAME[1-10]%2 makes an array
  -q QUEUE            the partition
  -R REQUIREMENTS     select[FEATURES], rusage[mem=MB a core], span[ptile=X], span[block=X],
                      span[hosts=1], affinity[core(X)], fullnode
  -M MEMORY           memory for each task, unless rusage gives it
  -gpu num=X          GPUs on each host
  -m HOSTS, -x        choose among these hosts; share them with no other job
  -w CONDITION        wait for other jobs, as in 'done(first) && ended(1234)'
  -b HOUR:MINUTE, -H  start no earlier; submit it held
  -P NAME, -G NAME    the account; -sla NAME is the QOS, and -U NAME the reservation
  -o FILE, -e FILE    append output or errors; -oo and -eo overwrite; %J is the job, %I the index
  -i FILE, -cwd DIR   the input, and the working folder
  -u ADDRESS, -B, -N  send mail when the job begins, or ends
  -r, -rn             the job may be requeued, or not
  -K                  wait for the job, and exit as it does
  -I, -Is             run it here and now; -Is gives it a terminal
  --dry-run           print the Slurm command and submit nothing

Example: bsub -n 72 -W 4:00 -R "span[block=4]" mpirun ./a.out
"""
import os
import re
import shlex
import subprocess
import sys
import tempfile
from typing import NoReturn

from . import Refusal, script, slurm
from .options import HELP, INTERACTIVE, script_options, split_options
from .translation import translate

# LSF's status for a job that was killed before it could end by itself.
KILLED = 126


def _read_script() -> str:
    if sys.stdin.isatty():
        raise Refusal("give a command, or a script on standard input; see bsub -h")
    text = os.fsdecode(sys.stdin.buffer.read()).lstrip("\ufeff").replace("\r\n", "\n")
    if not text.strip():
        raise Refusal("no command is given, and the script on standard input is empty")
    return text


def _place(request: slurm.Request) -> str:
    return f"queue <{request['partition']}>" if "partition" in request else "default queue"


def _slurm_command(request: slurm.Request, flags: set[str]) -> list[str]:
    if flags.isdisjoint(INTERACTIVE):
        # Without --ignore-pbs, sbatch would read the #BSUB lines too, and stumble over -R.
        return ["sbatch", "--parsable", "--ignore-pbs", *["--wait"] * ("-K" in flags),
                *slurm.arguments(request)]
    if "-K" in flags or request.keys() & {"array", "requeue", "kill-on-invalid-dep"}:
        raise Refusal("an interactive job takes no -K, -r or -ti, and cannot be an array")
    # Like a batch script, an interactive step runs once and leaves the cores to further steps.
    return ["salloc", *slurm.arguments({k: v for k, v in request.items() if k != "no-requeue"}),
            "srun", "--interactive", "--preserve-env", "--mpi=none",
            *["--pty"] * ("-I" not in flags and sys.stdin.isatty())]


def _run_batch(command: list[str], text: str, place: str) -> int:
    with tempfile.TemporaryFile() as file:
        file.write(os.fsencode(text))
        file.seek(0)
        sbatch = subprocess.Popen(command, stdin=file, stdout=subprocess.PIPE, text=True)
    assert sbatch.stdout
    waits = "--wait" in command
    if job := sbatch.stdout.readline().strip().split(";")[0]:
        print(f"Job <{job}> is submitted to {place}.", flush=True)
    if not (job and waits):
        return sbatch.wait()
    print("<<Waiting for dispatch ...>>", file=sys.stderr)
    status = sbatch.wait()
    print("<<Job is finished>>", file=sys.stderr)
    # sbatch reports success for a job that is cancelled while it waits.
    return status or KILLED * any(found.state == "CANCELLED" for found in slurm.job(job))


def _run_interactive(command: list[str], code: str, place: str) -> NoReturn:
    greeting = f'printf "Job <%s> is submitted to %s.\\n" "$SLURM_JOB_ID" {shlex.quote(place)}'
    os.execvp(command[0], [*command, "/bin/sh", "-c", f"{greeting}; {code}"])


def _submit(words: list[str]) -> int:
    options, command = split_options(words)
    flags = {flag for flag, _ in options}
    if not flags.isdisjoint(HELP):
        print(__doc__, end="")
        return 0
    text = script.command_line(command) if command else _read_script()
    if command and not command[0].strip():
        raise Refusal("the command is empty")
    if command:
        options.insert(0, ("-J", os.path.basename(command[0].split()[0]).replace("[", "")))
    else:
        # As in LSF, the command line wins, and its -R replaces the script's.
        options = [pair for pair in script_options(text) if pair[0] not in flags] + options
        flags = {flag for flag, _ in options}
    job = translate(options, not command and re.search("^#SBATCH", text, re.MULTILINE) is not None)
    slurm_command = _slurm_command(job.request, flags)
    interactive = not flags.isdisjoint(INTERACTIVE)
    if "--dry-run" in flags:
        shown = ["sh", "-c", text] if interactive else [f"--wrap={text}"]
        print(shlex.join(slurm_command + shown * bool(command)))
        return 0
    if job.needs_dovetail and not slurm.dovetail_places_jobs():
        raise Refusal(f"{job.needs_dovetail} needs Dovetail's select plugin, which this cluster "
                      "does not run; use an even span[ptile=X], span[hosts=1] or -x")
    whole = text if text.startswith("#!") and not command else f"#!/bin/sh\n{text}"
    try:
        if interactive:
            code = text if command else script.as_shell_code(whole)
            _run_interactive(slurm_command, "\n".join([*job.steps, code]), _place(job.request))
        return _run_batch(slurm_command, script.with_steps(whole, job.steps), _place(job.request))
    except OSError as fault:
        raise Refusal(f"cannot run {slurm_command[0]}: {fault.strerror}") from None


def main(words: list[str]) -> int:
    try:
        return _submit(words)
    except Refusal as refusal:
        print(f"bsub: {refusal}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
