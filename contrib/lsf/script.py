"""The script that Slurm runs: the user's own, after a line that gives it what LSF would."""
import os
import re
import secrets
import shlex

SHELLS = ("sh", "bash", "dash", "ksh", "zsh")
LSF_VARIABLE = re.compile(r"(\$(?:LSB_\w+|LS_SUBCWD\b|\{(?:LSB_\w+|LS_SUBCWD)\}))", re.ASCII)

# Reads the job's hosts, and their tasks in the form 24(x2),12. The kernel would start no program
# with a variable of more than 128 KB, so a list that long is left out, as it is in LSF.
HOST_VARIABLES = r"""
BEGIN { for (r = split(tasks, runs, ","); r > 0; r--) { split(runs[r], run, /[(x)]+/);
  for (k = run[2] ? run[2] : 1; k > 0; k--) slots[++left] = run[1] + 0 } }
{ n = slots[left--]; total += n; if (length(pairs) < 1e5) pairs = pairs " " $1 " " n;
  while (n-- > 0 && length(hosts) < 1e5) hosts = hosts " " $1 }
END { print "export LSB_DJOB_NUMPROC=" total " LSB_MAX_NUM_PROCESSORS=" total;
  print "unset LSB_HOSTS LSB_MCPU_HOSTS";
  if (length(pairs) < 1e5) print "export LSB_MCPU_HOSTS=\"" substr(pairs, 2) "\"";
  if (length(hosts) < 1e5) print "export LSB_HOSTS=\"" substr(hosts, 2) "\"" }"""


def variables(is_array: bool) -> list[str]:
    """A job that an array's element submits inherits Slurm's variables of that array."""
    job, index = ("$SLURM_ARRAY_JOB_ID", "$SLURM_ARRAY_TASK_ID") if is_array else (
        "$SLURM_JOB_ID", "0")
    steps = [f'export LSB_JOBID="{job}" LSB_JOBINDEX="{index}" LSB_JOBNAME="$SLURM_JOB_NAME" '
             f'LSB_QUEUE="$SLURM_JOB_PARTITION" LS_SUBCWD="$SLURM_SUBMIT_DIR"']
    if is_array:
        steps.append('export LSB_JOBINDEX_END="$SLURM_ARRAY_TASK_MAX" '
                     'LSB_JOBINDEX_STEP="$SLURM_ARRAY_TASK_STEP"')
    return [*steps, 'eval "$(scontrol show hostnames | awk -v tasks="$SLURM_TASKS_PER_NODE" '
                    f"""'{" ".join(HOST_VARIABLES.split())}')\""""]


def _quoted(pieces: list[str]) -> str:
    """Every second piece is a variable for the shell to expand."""
    return "".join(f'"{piece}"' if index % 2 else shlex.quote(piece)
                   for index, piece in enumerate(pieces) if piece) or "''"


def path(pattern: str) -> str:
    """A word for the shell, from a name in which %J is the job and %I its index."""
    pieces = re.split("(%[JI])", pattern)
    pieces[1::2] = [{"%J": "$LSB_JOBID", "%I": "$LSB_JOBINDEX"}[piece] for piece in pieces[1::2]]
    return _quoted(pieces)


def command_line(words: list[str]) -> str:
    """One word is a line for the shell, as in bsub "sort in > out"."""
    if len(words) == 1:
        return words[0]
    return " ".join(_quoted(LSF_VARIABLE.split(word)) for word in words)


def _is_for_a_shell(script: str) -> bool:
    words = [os.path.basename(word) for word in script[2:].partition("\n")[0].split()]
    return next((word for word in words if word != "env" and word[:1] != "-"), "sh") in SHELLS


def as_shell_code(script: str) -> str:
    """Runs a script with the interpreter that its first line names, from a temporary file."""
    interpreter = shlex.join(script[2:].partition("\n")[0].strip().split(maxsplit=1))
    end = f"END_{secrets.token_hex(8)}"
    return ("""script=$(mktemp) || exit\ntrap 'rm -f "$script"' EXIT\ntrap 'exit 143' TERM\n"""
            f"""cat >"$script" <<'{end}'\n{script.removesuffix(chr(10))}\n{end}\n"""
            f'{interpreter} "$script"\n')


def with_steps(script: str, steps: list[str]) -> str:
    """The steps follow the opening comments, where sbatch looks for #SBATCH lines."""
    first_line, _, rest = script.partition("\n")
    body = re.sub(r"\A(?:[ \t]*(?:#.*)?\n)*", "", rest + "\n")
    comments = (rest + "\n")[:len(rest) + 1 - len(body)]
    if not _is_for_a_shell(script):
        first_line, body = "#!/bin/sh", as_shell_code(script) + "\n"
    return f"{first_line}\n{comments}{'; '.join(steps)}\n{body[:-1]}"
