#include "cli/replay_fetch.hpp"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "cli/check.hpp"
#include "config/slurm_conf.hpp"
#include "text/words.hpp"

namespace dovetail::cli {
namespace {

constexpr std::string_view kLimitColumns =
    "GrpJobs,GrpTRES,GrpTRESRunMins,MaxTRES,MaxTRESPerNode,MaxWall,MinPrioThreshold,GrpTRESMins,"
    "GrpWall,GrpSubmit,MaxTRESMins";

/// What a program has printed, in a file that has no name and goes with this object.
class Printout {
 public:
  Printout(const std::string& slurm_conf, std::vector<std::string> words)
      : program_(words.front()) {
    if (!file_)
      throw std::system_error(errno, std::generic_category(), "cannot make a temporary file");
    // In UTC no hour is missing or there twice.
    words.insert(words.begin(),
                 {"env", "TZ=UTC0", "SLURM_TIME_FORMAT=standard", "SLURM_CONF=" + slurm_conf});
    std::vector<char*> arguments;
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(file_.get()), STDOUT_FILENO);
    pid_t child = 0;
    int status = posix_spawnp(&child, "env", &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (status != 0 || waitpid(child, &status, 0) != child || status != 0) {
      throw std::runtime_error(
          program_ + " has failed. --from-sacct needs it in PATH, and a slurmdbd that answers");
    }
  }

  [[nodiscard]] std::string path() const { return fmt::format("/dev/fd/{}", fileno(file_.get())); }

  /// A message about the file, as one about the program.
  [[nodiscard]] std::string renamed(const std::string& message) const {
    return message.starts_with(path() + ":") ? program_ + message.substr(path().size()) : message;
  }

 private:
  std::string program_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{std::tmpfile(), std::fclose};
};

/// "now-90days".
std::string start_of_span(const std::string& span) {
  constexpr std::array<std::string_view, 4> kUnits = {"minutes", "hours", "days", "weeks"};
  const std::size_t digits = std::min(span.find_first_not_of("0123456789"), span.size());
  const std::string unit = text::lower(text::trim(std::string_view(span).substr(digits)));
  const auto* known = std::ranges::find_if(
      kUnits, [&unit](std::string_view each) { return each.starts_with(unit); });
  if (digits == 0 || digits > 5 || unit.empty() || unit == "m" || known == kUnits.end()) {
    throw std::runtime_error(fmt::format("--from-sacct {}: write a number and {}, as in 90days",
                                         text::quote(span), text::one_of(kUnits)));
  }
  return fmt::format("now-{}{}", span.substr(0, digits), *known);
}

}  // namespace

int with_fetched_inputs(ReplayOptions options, int (*replay)(const ReplayOptions&)) {
  const std::string start = start_of_span(options.from_sacct);
  // --slurm-conf may be one to try, and the real one says where slurmdbd is.
  const std::string real = usual_slurm_conf();
  const std::string cluster =
      "cluster=" + std::string(load_slurm_conf(real).options.text("ClusterName"));
  if (options.slurm_conf.empty()) options.slurm_conf = real;
  const std::string settings = beside(options.slurm_conf, "dovetail.conf");
  if (options.config.empty() && std::filesystem::exists(settings)) options.config = settings;
  if (options.policies.empty()) options.policies = {"logged,stock,default"};

  std::vector<Printout> printouts;
  const auto fetch = [&](std::string& path, std::vector<std::string> words) {
    if (path.empty()) path = printouts.emplace_back(real, std::move(words)).path();
  };
  const std::string job_fields =
      "JobID,User,Account,Partition,QOS,Reservation,State,Submit,Eligible,Start,End,ElapsedRaw,"
      "Timelimit,AllocTRES,ReqTRES,Constraints";
  fetch(options.log, {"sacct", "-a", "-X", "-P", "--noconvert", "--delimiter=^|^", "-S", start,
                      "-o", job_fields});
  fetch(
      options.accounts,
      {"sacctmgr", "-P", "show", "assoc", cluster,
       fmt::format("format=Account,User,Partition,ParentName,Share,DefaultQOS,MaxJobs,MaxSubmit,{}",
                   kLimitColumns)});
  fetch(options.qos,
        {"sacctmgr", "-P", "show", "qos",
         fmt::format("format=Name,Priority,Preempt,PreemptMode,PreemptExemptTime,GraceTime,Flags,"
                     "UsageFactor,LimitFactor,"
                     "MaxTRESPU,MaxJobsPU,MaxSubmitPU,MaxTRESPA,MaxJobsPA,MaxSubmitPA,MinTRES,{}",
                     kLimitColumns)});
  fetch(options.reservations, {"sacctmgr", "-P", "show", "reservation", cluster, "start=" + start,
                               "format=Name,TimeStart,TimeEnd,NodeNames"});
  try {
    return replay(options);
  } catch (const std::runtime_error& error) {
    std::string message = error.what();
    for (const Printout& printout : printouts) message = printout.renamed(message);
    throw std::runtime_error(message);
  }
}

}  // namespace dovetail::cli
