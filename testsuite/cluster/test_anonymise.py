"""Nothing that --anonymise prints or writes holds a real name."""
import itertools
import json
import re

from rig import USER, Cluster, until


def test_no_format_and_no_filter_gives_a_name_away():
    """Every name here but the user's holds the letters "zq"."""
    settings = f"ServiceClass=zqclass Users={USER} Own=1 Constraint=zqfeature\n"
    with Cluster([("zqnode", 3, 24, "Features=zqfeature")], "ClusterName=zqsite Licenses=zqlic:1",
                 "PartitionName=zqpart Nodes=ALL Default=YES",
                 files={"dovetail.conf": settings}) as c:
        c.run("scontrol update NodeName=zqnode3 State=DRAIN Reason=zqreason; scontrol create "
              f"ReservationName=zqresv Start=now+1day Duration=60 Nodes=zqnode1 Users={USER}")
        named = "-J zqjob -A zqaccount --comment=zqcomment -t 60"
        first = c.running(f"{named} -n48 -L zqlic")
        waiting = [c.submit(f"{named} {options}") for options in (
            "-n24 -C zqfeature", "-L zqlic", "--reservation=zqresv", f"-d afterok:{first}",
            "-w zqnode3")]
        until(lambda: c.job(waiting[-1])["Reason"] != "None", 70, "the last job has its reason")
        c.run("dovetail plan --save real.json")
        assert "zqjob" in (c.dir / "real.json").read_text()

        for source, user, style in itertools.product(
                ("", "--load real.json"), ("", f"-u {USER} -p zqpart -A zqaccount",
                                           "-u zqstranger -p zqother -A zqother"),
                ("--all", "--json")):
            shown = c.run(f"dovetail plan --anonymise {source} {user} {style} "
                          "--html page.html --save saved.json 2>&1")
            for text in (shown, c.run("cat page.html saved.json")):
                assert not re.findall(rf".{{0,40}}(?:zq|(?<!:)\b{USER}\b).{{0,40}}", text)
            if style == "--json":
                running = [job["job"] for job in json.loads(shown)["running"]]
                assert running == ([] if "stranger" in user else [first])
