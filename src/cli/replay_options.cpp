#include "cli/replay_options.hpp"

namespace dovetail::cli {

const char* const kReplayExamples =
    "  dovetail replay --from-sacct 90days --html replay.html\n"
    "  dovetail replay jobs.swf.gz --policy easy,responsive --html replay.html\n"
    "  dovetail replay jobs.csv --procs 2048 --jobs 10000 --policy all\n"
    "  sacct -a -X -P -S now-30days -o ALL | dovetail replay - --slurm-conf slurm.conf";

std::vector<ReplayOption> options_of(ReplayOptions& options) {
  return {
      {"LOG", "FILE", "sacct -P or --json, jobcomp, CSV or SWF; plain or gzip; - reads a pipe",
       &options.log},
      {"--from-sacct", "SPAN",
       "In place of LOG: fetch this cluster's jobs and settings, as in 90days",
       &options.from_sacct},
      {"--policy", "NAMES",
       "With commas: logged, stock, default, responsive, promise, fcfs, easy, conservative, smart, "
       "gang; or for --clusters gs, ls-or, ls-rd, ls-ro, ls-do, gp, lp-lf, lp-gf, lp-rd, "
       "gs-backfill. "
       "Groups: all, queues",
       &options.policies},
      {"--procs", "N", "Use a flat pool of N processors", &options.procs},
      {"--clusters", "SIZES", "Use several clusters, as in 4x32 or 32,32,64", &options.clusters},
      {"--component", "N", "The widest piece of a job (the smallest cluster)", &options.component},
      {"--seed", "N", "For ls-rd and lp-rd (1)", &options.seed},
      {"--time-slice", "SECONDS", "For gang (30, or as in slurm.conf)", &options.time_slice},
      {"--gang-depth", "N", "How many jobs share a processor under gang (4, or as in slurm.conf)",
       &options.gang_depth},
      {"--jobs", "N", "Take only the first N usable jobs", &options.jobs},
      {"--slurm-conf", "FILE", "Take nodes, partitions and weights from here", &options.slurm_conf},
      {"--accounts", "FILE", "Accounts and limits, from sacctmgr dump", &options.accounts},
      {"--qos", "FILE", "The QOS, from sacctmgr -P show qos", &options.qos},
      {"--reservations", "FILE", "Nodes to keep empty, from sacctmgr -P show reservation",
       &options.reservations},
      {"--config", "FILE", "A dovetail.conf to try", &options.config},
      {"--date-order",
       "dmy|mdy",
       "How to read a date such as 01/02/2024",
       &options.date_order,
       {"dmy", "mdy"}},
      {"--time-zone", "NAME", "The zone of dates that name none (UTC)", &options.time_zone},
      {"--decimal",
       "point|comma",
       "The decimal sign, for a number such as 3.600",
       &options.decimal,
       {"point", "comma"}},
      {"--column", "MEANING=HEADING", "What a column means, as in gpus=gpu_num", &options.columns},
      {"--starts", "FILE", "Write each job's id and start time", &options.starts},
      {"--forecasts", "FILE", "Forecast the starts of a sample of jobs, and write them as CSV",
       &options.forecasts},
      {"--html", "FILE", "Write a page with plots", &options.html},
  };
}

}  // namespace dovetail::cli
