"""Usage: compile_commands.py BUILD-DIR SOURCE...

Writes BUILD-DIR/compile_commands.json, for clang-tidy and editors, by asking make how it would
compile each source if it had changed. Nothing is compiled.
"""
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

COMPILATION = re.compile(r" -DHAVE_CONFIG_H (.*?) (?:-MT .* )?-c -o \S+ "
                         r".*?([\w./+-]+\.(?:cpp|c))\b")


def dry_run(build: Path, sources: list[Path]) -> str:
    changed = [f"--what-if={name}" for source in sources
               for name in (source, os.path.relpath(source, build))]
    return subprocess.run(["make", "--dry-run", "V=1", *changed, "all-am", "check-programs"],
                          cwd=build, check=True, text=True, stdout=subprocess.PIPE).stdout


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    sources = [Path(name).resolve() for name in sys.argv[2:]]
    commands: dict[Path, list[str]] = {}
    for flags, name in COMPILATION.findall(dry_run(build, sources)):
        # Automake names a source from the top of the tree or from the build folder.
        source = (build / name if name.startswith("..") else Path(name)).resolve()
        compiler = "cc" if source.suffix == ".c" else "c++"
        # The warnings are the compiler's business, and clang's differ from gcc's.
        # Nor can it read gcc's precompiled header; without it, a missing #include shows.
        kept = [flag for flag in shlex.split(flags.replace("-include precompiled.hpp", ""))
                if not flag.startswith("-W")]
        commands.setdefault(source, [compiler, *kept, "-c", str(source)])
    entries = [dict(directory=str(build), file=str(source), arguments=arguments)
               for source, arguments in commands.items()]
    (build / "compile_commands.json").write_text(json.dumps(entries, indent=1))


if __name__ == "__main__":
    main()
