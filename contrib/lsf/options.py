"""The options on a command line and in a script's #BSUB lines."""
import re
from typing import Iterator

from . import Refusal

Options = list[tuple[str, str]]

HELP = ("-h", "-help", "--help")
INTERACTIVE = ("-I", "-Ip", "-Is")
SWITCHES = (*HELP, *INTERACTIVE, "--dry-run", "-B", "-H", "-K", "-N", "-Ne", "-r", "-rn", "-ti",
            "-x")
# These describe a job or its shell to LSF, and ask for nothing that Slurm could give.
WITHOUT_EFFECT = ("-g", "-Jd", "-L", "-We")
WITH_VALUE = (*WITHOUT_EFFECT, "-b", "-cwd", "-e", "-eo", "-G", "-gpu", "-i", "-J", "-M", "-m",
              "-n", "-nnodes", "-o", "-oo", "-P", "-q", "-R", "-sla", "-U", "-u", "-W", "-w")

# A backslash protects what a shell would treat as special, and is otherwise part of the word.
PIECE = re.compile(r"""'([^']*)'|"((?:\\"|[^"])*)"|\\([][\s"'#$()&|<>;*!])|([^\s"'])""")

# What decides whether the next line of a shell script is code.
SHELL_TOKEN = re.compile(r"""
    (?P<comment> (?<![^\s;&|(]) \#.* )
  | \\[\s\S] | '[^']*' | "(?:\\[\s\S]|[^"\\])*" | \(\([^\n]{0,200}?\)\) | <<<
  | <<(?P<tabs>-?) [ \t]* (?P<end> (?:'[^'\n]*'|"[^"\n]*"|[^\s;&|<>()'"])+ )
  | (?P<newline>\n)""", re.VERBOSE)


def split_options(words: list[str]) -> tuple[Options, list[str]]:
    """The options, and the command, which starts at the first word that is none."""
    options: Options = []
    rest = iter(words)
    for word in rest:
        if word in SWITCHES:
            options.append((word, ""))
        elif word in WITH_VALUE:
            if (value := next(rest, None)) is None:
                raise Refusal(f"{word} needs a value")
            options.append((word, value))
        elif re.fullmatch(r"-[nWM]\d.*|-R\w+\[.*", word, re.DOTALL):
            options.append((word[:2], word[2:]))
        elif word == "--":
            break
        elif word.startswith("-"):
            raise Refusal(f"{word} is not supported; bsub -h lists what is. "
                          "For anything else, use sbatch.")
        elif word.startswith(("\N{EN DASH}", "\N{EM DASH}", "\N{MINUS SIGN}")):
            raise Refusal(f"'{word}' starts with a long dash; an option starts with -")
        else:
            return options, [word, *rest]
    return options, list(rest)


def _words(line: str) -> list[str]:
    """Only a # at the start of a word begins a comment."""
    words: list[str] = []
    at = 0
    while True:
        while line[at:at + 1].isspace():
            at += 1
        if line[at:at + 1] in ("", "#"):
            return words
        pieces = []
        while piece := PIECE.match(line, at):
            single, double, escaped, plain = piece.groups("")
            pieces.append(single + double.replace('\\"', '"') + escaped + plain)
            at = piece.end()
        if line[at:at + 1].strip():
            raise Refusal(f"a {line[at]} is not closed")
        words.append("".join(pieces))


def _comment_lines(script: str) -> Iterator[tuple[int, str]]:
    """By offset. A line in a here-document or between quotes is the script's data."""
    documents: list[str] = []
    at = 0
    while token := SHELL_TOKEN.search(script, at):
        at = token.end()
        if token["comment"] and script[token.start() - 1:token.start()] in ("", "\n"):
            yield token.start(), token["comment"]
        elif token["end"]:
            end = re.escape(re.sub(r"""['"\\]""", "", token["end"]))
            documents.append(rf"^\t*{end}$" if token["tabs"] else f"^{end}$")
        elif token["newline"]:
            for end in documents:
                last_line = re.compile(end, re.MULTILINE).search(script, at)
                at = last_line.end() if last_line else len(script)
            documents.clear()


def script_options(script: str) -> Options:
    options: Options = []
    for offset, line in _comment_lines(script):
        if not re.match(r"#\s?BSUB\s*[-\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}]", line):
            continue
        try:
            found, rest = split_options(_words(line.partition("BSUB")[2]))
            if rest:
                raise Refusal(f"'{rest[0]}' is no option; put a value with spaces in quotes")
        except Refusal as fault:
            number = script.count("\n", 0, offset) + 1
            raise Refusal(f"line {number} of the script: {fault}") from None
        options += found
    return options
