#include "cli/check_live.hpp"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "cli/sandbox.hpp"
#include "config/isolated.hpp"
#include "text/words.hpp"

namespace dovetail::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kTrialStep{45};
constexpr std::chrono::seconds kWholeTrial{300};

/// The last line that speaks of a fault, or else the last of all.
std::string complaint_in(const std::string& output) {
  const std::vector<std::string_view> lines = text::split(output, "\n");
  for (const std::string_view mark : {"fatal: ", "error: "}) {
    for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
      if (const std::size_t at = line->find(mark); at != std::string_view::npos)
        return std::string(line->substr(at + mark.size()));
    }
  }
  return lines.empty() ? "it says nothing" : std::string(lines.back());
}

void await_from(Program& daemon, const char* name, const std::string& what,
                const std::function<bool()>& happened) {
  const auto deadline = std::chrono::steady_clock::now() + kTrialStep;
  for (;;) {
    if (!daemon.runs())
      throw std::runtime_error(fmt::format("{} stopped: {}", name, complaint_in(daemon.output())));
    if (happened()) return;
    if (std::chrono::steady_clock::now() > deadline)
      throw std::runtime_error(fmt::format("not within {} s: {}", kTrialStep.count(), what));
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

/// With a munged of its own, so that nothing it signs is valid on the real cluster.
class TrialCluster {
 public:
  explicit TrialCluster(fs::path folder) : folder_(std::move(folder)) {
    start_munge();
    listen_in_silence(kTrialNodePort);
    controller_.emplace(std::vector<std::string>{"slurmctld", "-D"}, folder_ / "slurmctld.out");
    await("slurmctld starts", [&] { return has_logged("Running as primary controller"); });
  }

  void await(const std::string& what, const std::function<bool()>& happened) {
    await_from(*controller_, "slurmctld", what, happened);
  }

  [[nodiscard]] bool has_logged(std::string_view words) const {
    return controller_->output().find(words) != std::string::npos;
  }

  /// Of the whole node. Nothing executes it.
  std::string submit(const TrialNode& node) {
    const std::string said =
        run({"sbatch", "--parsable", "--exclusive", "--mem=0", "--time=60",
             "--partition=" + node.partition, "--nodelist=" + node.name, "--wrap=true"});
    const std::vector<std::string_view> lines = text::split(said, "\n");
    return lines.empty() ? "" : std::string(lines.back());
  }

  /// A field of squeue's --format.
  std::string field(const std::string& job, const std::string& letter) {
    const std::string said = run({"squeue", "--noheader", "--jobs=" + job, "--format=%" + letter});
    const std::vector<std::string_view> lines = text::split(said, "\n");
    return lines.empty() ? "" : std::string(lines.back());
  }

 private:
  void start_munge() {
    std::random_device source;
    std::string key(128, ' ');
    std::ranges::generate(key, [&] { return static_cast<char>(source()); });
    std::ofstream(folder_ / "key") << key;
    fs::permissions(folder_ / "key", fs::perms::owner_read);
    const auto own = [&](const char* option, const char* file) {
      return option + (folder_ / file).string();
    };
    munge_.emplace(
        std::vector<std::string>{"munged", "--foreground", "--force", own("--key-file=", "key"),
                                 own("--socket=", "munge"), own("--pid-file=", "munged.pid"),
                                 own("--seed-file=", "seed")},
        folder_ / "munged.out");
    await_from(*munge_, "munged", "munged starts", [&] { return fs::exists(folder_ / "munge"); });
  }

  std::string run(const std::vector<std::string>& words) {
    Program command(words, folder_ / "command.out");
    await(words.front() + " gets an answer", [&] { return !command.runs(); });
    if (!command.succeeds())
      throw std::runtime_error(words.front() + " failed: " + complaint_in(command.output()));
    return command.output();
  }

  fs::path folder_;
  std::optional<Program> munge_;
  std::optional<Program> controller_;
};

void expect_our_plugins(TrialCluster& cluster) {
  for (const auto& [kind, words] : {std::pair{"select", "and places the jobs"},
                                    {"priority", "has taken over priorities"},
                                    {"sched", "and plans the queue"}}) {
    cluster.await(fmt::format("Dovetail's {} plugin takes over", kind),
                  [&cluster, said = words] { return cluster.has_logged(said); });
  }
}

void expect_scheduling(TrialCluster& cluster, const std::vector<TrialNode>& nodes) {
  std::vector<std::pair<std::string, std::string>> jobs;
  for (const TrialNode& node : nodes) {
    const std::string first = cluster.submit(node);
    jobs.emplace_back(first, cluster.submit(node));
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    cluster.await("a job starts on " + nodes[i].name,
                  [&] { return cluster.field(jobs[i].first, "T") == "RUNNING"; });
    const std::optional<std::int64_t> end = text::whole_number(cluster.field(jobs[i].first, "e"));
    cluster.await("a second job is planned after it on " + nodes[i].name, [&] {
      return end && text::whole_number(cluster.field(jobs[i].second, "S")) >= end;
    });
  }
}

/// Nothing in the user's environment may lead a command to the real cluster, or change its jobs.
void keep_only_trial_variables(const fs::path& folder) {
  // NOLINTBEGIN(concurrency-mt-unsafe): the command has one thread.
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string(value != nullptr ? value : "");
  };
  const std::string path = DOVETAIL_SLURM_PREFIX "/sbin:" DOVETAIL_SLURM_PREFIX
                                                 "/bin:/usr/sbin:/usr/bin:" +
                           variable("PATH");
  const std::string libraries = variable("LD_LIBRARY_PATH");
  clearenv();
  setenv("PATH", path.c_str(), 1);
  if (!libraries.empty()) setenv("LD_LIBRARY_PATH", libraries.c_str(), 1);
  setenv("SLURM_CONF", (folder / "slurm.conf").c_str(), 1);
  setenv("SLURM_TIME_FORMAT", "%s", 1);
  // NOLINTEND(concurrency-mt-unsafe)
}

void write_trial_files(const SlurmConf& conf, const CheckReport& report, const fs::path& folder) {
  const passwd* user = getpwuid(geteuid());  // NOLINT(concurrency-mt-unsafe)
  if (user == nullptr) throw std::runtime_error("this user has no name");
  // Each list is empty if slurm.conf has taken that route, and the overlay's is recommended.
  const auto& lines = report.named_lines.empty() ? report.named_lines : report.overlay_lines;
  std::ofstream(folder / "slurm.conf") << trial_slurm_conf(conf, lines, folder, user->pw_name);
  fs::create_directory(folder / "state");
  for (const char* name : {"topology.conf", "topology.yaml"}) {
    const fs::path file = fs::absolute(beside(report.slurm_conf, name));
    if (fs::exists(file)) fs::create_symlink(file, folder / name);
  }
}

/// Empty if all went well.
std::string fault_of_trial(const SlurmConf& conf, const CheckReport& report,
                           const std::vector<TrialNode>& nodes) {
  try {
    const ScratchFolder folder;
    write_trial_files(conf, report, folder.path());
    const auto trial = [&]() -> std::string {
      try {
        fs::current_path(folder.path());
        enter_private_network();
        keep_only_trial_variables(folder.path());
        TrialCluster cluster(folder.path());
        expect_our_plugins(cluster);
        expect_scheduling(cluster, nodes);
        return "";
      } catch (const std::exception& error) {
        return error.what();
      }
    };
    return run_isolated(trial, kWholeTrial).value_or("it did not come to an end");
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace

void review_live(const SlurmConf& conf, CheckReport& report) {
  using Level = Finding::Level;
  const std::vector<TrialNode> nodes = trial_nodes(conf);
  if (!report.passes()) {
    report.add(Level::note, "trial", "it runs once the errors above are put right");
  } else if (nodes.empty()) {
    report.add(Level::error, "trial", "no partition of slurm.conf has a node to run a job on");
  } else if (const std::string fault = fault_of_trial(conf, report, nodes); !fault.empty()) {
    report.add(Level::error, "trial", fault);
  } else {
    std::string names;
    for (const TrialNode& node : nodes) names += (names.empty() ? "" : ", ") + node.name;
    report.add(Level::ok, "trial",
               "a private slurmctld loaded the three plugins, and started one job and planned the "
               "next on a node of each shape: " +
                   names);
  }
}

}  // namespace dovetail::cli
