#include "cli/sbatch_options.hpp"

#include <getopt.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <ctime>
#include <initializer_list>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/device_requests.hpp"
#include "config/file.hpp"
#include "placement/footprint.hpp"
#include "placement/span.hpp"
#include "replay/values.hpp"
#include "text/amounts.hpp"
#include "text/hostlist.hpp"
#include "text/slurm_text.hpp"
#include "text/words.hpp"

// libslurm exports it, and its headers leave it out. It gives zero for what it cannot read.
extern "C" std::time_t slurm_parse_time(const char* text, int past);

namespace dovetail::cli {
namespace {

// sbatch's options, each as NAME or NAME/LETTER, with = if it takes a value and ? if it may.
constexpr std::string_view kHeeded =
    "account/A= begin/b= comment= constraint/C= contiguous cpus-per-gpu= cpus-per-task/c= "
    "deadline= exclude/x= exclusive? gpus/G= gpus-per-node= gpus-per-socket= gpus-per-task= gres= "
    "hint= licenses/L= mem= mem-per-cpu= mem-per-gpu= mincpus= nice? no-requeue nodelist/w= "
    "nodes/N= ntasks/n= ntasks-per-core= ntasks-per-gpu= ntasks-per-node= ntasks-per-socket= "
    "overcommit/O oversubscribe/s partition/p= prefer= qos/q= requeue? reservation= "
    "sockets-per-node= span= spread-job threads-per-core= time/t= time-min= tmp= use-min-nodes";
/// They may move the start, and the answer says that it leaves them out.
constexpr std::string_view kLeftOut =
    "array/a= bb= bbf= core-spec/S= cores-per-socket= dependency/d= extra= extra-node-info/B= "
    "hold/H nodefile/F= ntasks-per-tres= priority= reboot resources= segment= switches= "
    "thread-spec= tres-per-task= uid= gid=";
constexpr std::string_view kWithoutEffect =
    "acctg-freq= batch= chdir/D= cluster-constraint= cluster= clusters/M= consolidate-segments "
    "container= container-id= container-type= cpu-freq= delay-boot= distribution/m= error/e= "
    "export= export-file= get-user-env? gpu-bind= gpu-freq= gres-flags= ignore-pbs input/i= "
    "job-name/J= kill-on-invalid-dep= mail-type= mail-user= mcs-label= mem-bind= network= "
    "no-kill/k? oom-kill-step? open-mode= output/o= parsable power= profile= propagate? quiet/Q "
    "resv-ports? signal= spread-segments stepmgr tasks-per-node= test-only tres-bind= verbose/v "
    "wait/W wait-all-nodes= wckey= wrap=";

/// They pass on from one component of a heterogeneous job to the next.
constexpr std::string_view kPassedOn =
    "account begin comment deadline exclude mem nice no-requeue prefer qos requeue reservation "
    "time time-min";

constexpr auto kVariables = std::to_array<std::pair<const char*, const char*>>({
    {"SBATCH_ACCOUNT", "account"},
    {"SBATCH_CLUSTERS", "clusters"},
    {"SBATCH_CONSTRAINT", "constraint"},
    {"SBATCH_CPUS_PER_GPU", "cpus-per-gpu"},
    {"SBATCH_EXCLUSIVE", "exclusive"},
    {"SBATCH_GPUS", "gpus"},
    {"SBATCH_GPUS_PER_NODE", "gpus-per-node"},
    {"SBATCH_GPUS_PER_TASK", "gpus-per-task"},
    {"SBATCH_GRES", "gres"},
    {"SBATCH_HINT", "hint"},
    {"SBATCH_MEM_PER_CPU", "mem-per-cpu"},
    {"SBATCH_MEM_PER_GPU", "mem-per-gpu"},
    {"SBATCH_MEM_PER_NODE", "mem"},
    {"SBATCH_PARTITION", "partition"},
    {"SBATCH_QOS", "qos"},
    {"SBATCH_RESERVATION", "reservation"},
    {"SBATCH_THREADS_PER_CORE", "threads-per-core"},
    {"SBATCH_TIMELIMIT", "time"},
});

struct Spelling {
  std::string name;
  char letter = 0;
  int argument = no_argument;
};

std::vector<Spelling> spellings_in(std::string_view list) {
  std::vector<Spelling> spellings;
  for (const std::string_view word : text::split(list, " ")) {
    const std::size_t slash = word.find('/');
    spellings.push_back({std::string(word.substr(0, word.find_first_of("/=?"))),
                         slash != std::string_view::npos ? word[slash + 1] : '\0',
                         word.ends_with('=')   ? required_argument
                         : word.ends_with('?') ? optional_argument
                                               : no_argument});
  }
  return spellings;
}

/// Values by the options' long names. Of two, the later counts.
using Given = std::map<std::string, std::string>;

/// Of the options that exclude each other, the one from the stronger source counts.
void lay_over(const Given& stronger, Given& given) {
  const std::array<Names, 2> rivals{
      {{"mem", "mem-per-cpu", "mem-per-gpu"}, {"requeue", "no-requeue"}}};
  for (const Names& names : rivals) {
    if (std::ranges::none_of(names, [&](const auto& name) { return stronger.contains(name); }))
      continue;
    for (const std::string& name : names) given.erase(name);
  }
  for (const auto& [name, value] : stronger) given[name] = value;
}

/// Returns the words from the first on that is no option. Throws std::invalid_argument.
Names read_words(Names words, Given& given) {
  constexpr int kFirstLong = 256;
  const std::vector<Spelling> spellings = spellings_in(
      std::string(kHeeded) + " " + std::string(kLeftOut) + " " + std::string(kWithoutEffect));
  std::vector<option> longs;
  std::string letters = "+:";
  for (const auto& [name, letter, argument] : spellings) {
    longs.push_back({name.c_str(), argument, nullptr, kFirstLong + static_cast<int>(longs.size())});
    if (letter != 0) letters += letter + std::string(static_cast<std::size_t>(argument), ':');
  }
  longs.emplace_back();
  words.insert(words.begin(), "sbatch");
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  optind = 0;
  for (;;) {
    const auto at = static_cast<std::size_t>(std::max(1, optind));
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    const int code = getopt_long(static_cast<int>(words.size()), pointers.data(), letters.c_str(),
                                 longs.data(), nullptr);
    if (code == -1) return {words.begin() + optind, words.end()};
    if (code == ':') throw std::invalid_argument(text::quote(words[at]) + " needs a value");
    if (code == '?')
      throw std::invalid_argument(text::quote(words[at]) + " is no option of sbatch");
    std::string name = code >= kFirstLong
                           ? spellings[static_cast<std::size_t>(code - kFirstLong)].name
                           : std::ranges::find(spellings, code, &Spelling::letter)->name;
    if (name == "tasks-per-node") name = "ntasks-per-node";
    if (name == "cluster") name = "clusters";
    given[name] = optarg != nullptr ? optarg : "";
  }
}

/// The options of each component, which a separator parts from the next. Leaves the words behind
/// the last. Throws std::invalid_argument.
std::vector<Given> read_components(Names& words,
                                   std::initializer_list<std::string_view> separators) {
  // Slurm takes no more.
  constexpr std::size_t kMostComponents = 128;
  std::vector<Given> components;
  while (components.size() < kMostComponents) {
    words = read_words(std::move(words), components.emplace_back());
    if (words.empty() || std::ranges::count(separators, text::lower(words.front())) == 0)
      return components;
    words.erase(words.begin());
  }
  throw std::invalid_argument("a heterogeneous job may have 128 components at most");
}

/// Splits at blanks outside quotes, up to a comment.
Names words_of_directive(std::string_view line) {
  Names words;
  char quote = 0;
  bool in_word = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (quote == 0 && c == '#') break;
    if (quote == 0 && text::is_blank(c)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == '\\' && i + 1 < line.size()) {
      words.back() += line[++i];
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) throw std::invalid_argument("a quote is not closed");
  return words;
}

/// As in sbatch, the first command ends the directives.
std::vector<Given> read_script(const std::string& path) {
  // Slurm's largest max_script_size is far above any real script.
  constexpr std::size_t kLargestScript = 64 * kMebibyte;
  constexpr std::string_view kDirective = "#SBATCH";
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::optional<std::string> contents = read_file(path, kLargestScript);
  if (!contents) throw std::runtime_error(path + ": there is no such file");
  std::string_view rest = *contents;
  if (rest.starts_with(kByteOrderMark)) rest.remove_prefix(kByteOrderMark.size());
  Names words;
  try {
    while (!rest.empty()) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(rest.size(), line.size() + 1));
      if (!text::trim(line).empty() && !text::trim(line).starts_with('#')) break;
      if (!line.starts_with(kDirective)) continue;
      for (std::string& word : words_of_directive(line.substr(kDirective.size())))
        words.push_back(std::move(word));
    }
    std::vector<Given> components = read_components(words, {"hetjob", "packjob"});
    if (words.empty()) return components;
    throw std::invalid_argument(text::quote(words.front()) + " is no option");
  } catch (const std::invalid_argument& error) {
    throw std::runtime_error(path + ": in its #SBATCH lines, " + error.what());
  }
}

/// Turns the options' text into values. An option that is not given yields zero.
class Values {
 public:
  explicit Values(Given given) : given_(std::move(given)) {}

  [[nodiscard]] bool has(const std::string& name) const { return given_.contains(name); }
  [[nodiscard]] std::string word(const std::string& name) const {
    return value_or(given_, name, "");
  }

  [[noreturn]] void refuse(const std::string& name, const std::string& wanted) const {
    throw UsageError("--" + name + ": " + text::quote(word(name)) + " is not " + wanted);
  }

  [[nodiscard]] std::int32_t count(const std::string& name) const {
    return has(name) ? count_in(name, word(name)) : 0;
  }

  [[nodiscard]] std::int32_t count_in(const std::string& name, std::string_view part) const {
    constexpr std::int32_t kMost = 100'000'000;
    const std::optional<std::int64_t> number = parse_count(part);
    if (!number || *number < 1 || *number > kMost) refuse(name, "a number from 1 to 100,000,000");
    return static_cast<std::int32_t>(*number);
  }

  [[nodiscard]] std::int64_t megabytes(const std::string& name) const {
    const std::optional<double> size = has(name) ? parse_megabytes(word(name)) : 0;
    if (!size || *size >= kUnlimited) refuse(name, "a size such as 4000, 4000M or 4G");
    return std::llround(std::ceil(*size));
  }

  /// Slurm rounds up to minutes, and takes zero for no limit.
  [[nodiscard]] Seconds limit(const std::string& name) const {
    if (!has(name)) return 0;
    if (replay::is_unlimited(word(name)) || word(name) == "-1") return kYear;
    const std::optional<Seconds> length = parse_duration(word(name), kMinute);
    if (!length || *length < 0) refuse(name, "a time such as 90, 1:30:00 or 2-12");
    return *length == 0 ? kYear : std::min(kYear, divide_up(*length, kMinute) * kMinute);
  }

  [[nodiscard]] Seconds instant(const std::string& name) const {
    if (!has(name)) return 0;
    const Seconds time = slurm_parse_time(word(name).c_str(), 0);
    if (time <= 0) refuse(name, "a time such as 16:00, now+1hour or 2030-01-20T12:34");
    return within_calendar(time);
  }

  [[nodiscard]] Names hosts(const std::string& name) const {
    try {
      return word(name).empty() ? Names() : expand_hostlist(word(name));
    } catch (const std::invalid_argument& error) {
      refuse(name, std::string("a list of nodes: ") + error.what());
    }
  }

 private:
  Given given_;
};

void read_devices(const Values& values, Submission& job) {
  const auto add = [&](const std::string& option, std::int64_t DeviceRequest::*field) {
    const std::string list = values.word(option);
    for (const std::string_view item :
         list == "none" ? std::vector<std::string_view>() : text::split(list, ",")) {
      const auto devices = parse_devices((option == "gres" ? "" : "gpu:") + std::string(item));
      if (devices.size() != 1 || devices[0].count < 0) values.refuse(option, "a count of devices");
      const DeviceCount& device = devices[0];
      if (device.count != 0) request_for(device, job.devices).*field = device.count;
    }
  };
  add("gres", &DeviceRequest::per_node);
  add("gpus", &DeviceRequest::per_job);
  add("gpus-per-node", &DeviceRequest::per_node);
  add("gpus-per-socket", &DeviceRequest::per_socket);
  add("gpus-per-task", &DeviceRequest::per_task);
  for (DeviceRequest& device : job.devices) {
    if (device.name != "gpu") continue;
    device.cpus_each = values.count("cpus-per-gpu");
    device.memory_each_mb = values.megabytes("mem-per-gpu");
  }
}

void read_node_count(const Values& values, Submission& job) {
  if (!values.has("nodes")) return;
  const std::string range = values.word("nodes");
  const std::size_t dash = range.find('-');
  job.min_nodes = values.count_in("nodes", range.substr(0, dash));
  job.max_nodes = values.count_in("nodes", range.substr(dash + 1));
  if (job.max_nodes < job.min_nodes) values.refuse("nodes", "a range from few nodes to more");
  job.node_range = !values.has("use-min-nodes");
}

Submission geometry_from(const Values& values) {
  Submission job;
  read_node_count(values, job);
  read_devices(values, job);
  job.tasks = values.count("ntasks");
  job.tasks_per_node = values.count("ntasks-per-node");
  job.tasks_per_core = values.count("ntasks-per-core");
  job.threads_per_core =
      values.word("hint") == "nomultithread" ? 1 : values.count("threads-per-core");
  job.cpus_per_task = std::max(1, values.count("cpus-per-task"));
  job.min_cpus_per_node = std::max(1, values.count("mincpus"));
  job.spread = values.has("spread-job");
  job.contiguous = values.has("contiguous");
  job.tasks_per_socket = values.count("ntasks-per-socket");
  job.tasks_per_gpu = values.count("ntasks-per-gpu");
  job.sockets_per_node = values.count("sockets-per-node");
  job.overcommit = values.has("overcommit");
  job.exclusive = values.has("exclusive") && values.word("exclusive") != "user";
  if (values.has("mem") + values.has("mem-per-cpu") + values.has("mem-per-gpu") > 1)
    throw UsageError("--mem, --mem-per-cpu and --mem-per-gpu exclude each other");
  job.memory_is_per_cpu = values.has("mem-per-cpu");
  job.memory_given = job.memory_is_per_cpu || values.has("mem");
  job.memory_mb = values.megabytes(job.memory_is_per_cpu ? "mem-per-cpu" : "mem");
  const ParsedSpan span = values.has("span") ? parse_span_option(values.word("span"))
                                             : parse_span(values.word("comment"));
  if (!span.span) throw UsageError(span.error);
  job.span = *span.span;
  return job;
}

std::int64_t nice_from(const Values& values) {
  constexpr std::int64_t kWithoutValue = 100;
  const std::string word = values.word("nice");
  if (word.empty()) return values.has("nice") ? kWithoutValue : 0;
  const bool negative = word.starts_with('-');
  const std::optional<std::int64_t> size = text::whole_number(word.substr(negative ? 1 : 0));
  if (!size || *size > INT32_MAX) values.refuse("nice", "a whole number");
  return negative ? -*size : *size;
}

SbatchRequest request_from(const Values& values) {
  SbatchRequest request{.cluster = values.word("clusters")};
  explain::Draft& draft = request.draft;
  JobFacts& job = draft.job;
  job.geometry = geometry_from(values);
  job.account = values.word("account");
  job.qos = text::lower(values.word("qos"));
  job.partitions = parse_names(values.word("partition"));
  job.reservations = parse_names(values.word("reservation"));
  job.features = values.word("constraint");
  job.preferred_features = values.word("prefer");
  job.licences = parse_licences(values.word("licenses"));
  job.time_limit = values.limit("time");
  job.min_time = values.limit("time-min");
  job.eligible_time = values.instant("begin");
  job.deadline = values.instant("deadline");
  job.tmp_disk_mb = values.megabytes("tmp");
  job.exclusive_user = values.word("exclusive") == "user";
  job.oversubscribes = values.has("oversubscribe");
  job.cpus_given = values.has("cpus-per-task");
  if (values.has("requeue") || values.has("no-requeue")) draft.requeues = !values.has("no-requeue");
  draft.required_nodes = values.hosts("nodelist");
  draft.excluded_nodes = values.hosts("exclude");
  draft.nice = nice_from(values);
  for (const Spelling& each : spellings_in(kLeftOut)) {
    if (!values.has(each.name)) continue;
    draft.caveats.push_back(each.name == "array" ? "This is about the array's first task."
                                                 : "This leaves out --" + each.name + ".");
  }
  return request;
}

std::vector<Given> read_command_line(Names& words) {
  try {
    return read_components(words, {":"});
  } catch (const std::invalid_argument& error) {
    throw UsageError(error.what());
  }
}

}  // namespace

SbatchRequest read_sbatch_command(Names words) {
  std::vector<Given> on_line = read_command_line(words);
  std::vector<Given> in_script = words.empty() ? std::vector<Given>() : read_script(words.front());
  on_line.resize(std::max(on_line.size(), in_script.size()));
  in_script.resize(on_line.size());
  Given in_environment;
  for (const auto& [variable, name] : kVariables) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    if (const char* value = std::getenv(variable)) in_environment[name] = value;
  }
  const auto passed_on = text::split(kPassedOn, " ");
  SbatchRequest whole;
  Given given;
  for (std::size_t component = 0; component < on_line.size(); ++component) {
    std::erase_if(given,
                  [&](const auto& each) { return std::ranges::count(passed_on, each.first) == 0; });
    lay_over(in_script[component], given);
    lay_over(in_environment, given);
    lay_over(on_line[component], given);
    SbatchRequest part = request_from(Values(given));
    if (component == 0) {
      whole = std::move(part);
      continue;
    }
    Names& caveats = whole.draft.caveats;
    for (const std::string& caveat : part.draft.caveats) {
      if (std::ranges::count(caveats, caveat) == 0) caveats.push_back(caveat);
    }
    whole.draft.later_components.push_back(std::move(part.draft));
  }
  return whole;
}

SbatchRequest read_sbatch_options(Names words) {
  const std::vector<Given> components = read_command_line(words);
  if (components.size() > 1) throw UsageError("ask `dovetail when` about a heterogeneous job");
  if (!words.empty()) throw UsageError(text::quote(words.front()) + " is no option of sbatch");
  return request_from(Values(components.front()));
}

std::string sbatch_options_help() {
  constexpr std::size_t kColumns = 78;
  std::string help = "It takes the options of sbatch. These bear on the answer:";
  std::size_t line_start = 0;
  std::vector<Spelling> spellings = spellings_in(kHeeded);
  std::ranges::stable_partition(spellings, [](const Spelling& each) { return each.letter != 0; });
  for (const Spelling& each : spellings) {
    const std::string names =
        (each.letter != 0 ? std::string{'-', each.letter, ','} : "") + "--" + each.name;
    const bool fits = each.letter == 0 && line_start > 0 &&
                      help.size() - line_start + names.size() + 1 <= kColumns;
    if (!fits) line_start = each.letter == 0 ? help.size() : 0;
    help += (fits ? "," : "\n  ") + names;
  }
  return help + "\n\n";
}

}  // namespace dovetail::cli
