"""The cluster that the priority tests share."""
from rig import PLUGINS, USER, Cluster, until
from testbed.passes import PassCluster

NO_DECAY = "PriorityDecayHalfLife=0 PriorityUsageResetPeriod=NONE "


class Site(Cluster, PassCluster):
    def restart(self, conf, partitions=None, plugins=PLUGINS):
        """With no jobs, the real time and these settings."""
        self.clear()
        self.freeze(0)
        self.conf, self.partitions = NO_DECAY + conf, partitions or self.partitions
        self.start(plugins)

    def manage(self, *commands):
        self.run("sacctmgr -i", input="\n".join(commands) + "\n")

    def add_accounts(self, *names):
        """Each with USER as its member."""
        listed = ",".join(names)
        self.manage(f"add account {listed}", f"add user {USER} account={listed}")

    def change(self, words):
        """Slurm refuses to change a job while it awaits its key from slurmdbd."""
        def accepted():
            done = self.attempt(f"scontrol {words}")
            assert not done.returncode or "DB index" in done.stderr, done.stderr
            return not done.returncode
        until(accepted, 60, f"scontrol {words}")

    def allocate(self, options):
        """Starts a job at once."""
        said = self.run(f"salloc --no-shell -t 60 {options} 2>&1")
        return int(said.split("Granted job allocation")[1].split()[0])

    def priority(self, job):
        return int(self.job(job)["Priority"])

    def shares(self):
        """The rows of sshare by (account, user)."""
        return {(row["Account"], row["User"]): row for row in self.table("sshare -alP")}

    def usage(self, account):
        return int(self.shares()[account, USER]["RawUsage"])

    def cpu_minutes_to_run(self, account):
        return int(self.shares()[account, USER]["TRESRunMins"].split(",")[0].removeprefix("cpu="))
