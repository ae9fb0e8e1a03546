#include "config/slurm_conf.hpp"

#include <algorithm>
#include <span>
#include <unordered_map>
#include <utility>

#include "config/lines.hpp"
#include "text/hostlist.hpp"
#include "text/words.hpp"

namespace dovetail {
namespace {

using config::Field;
using text::quote;
using text::same_word;
using Fields = std::span<const Field>;
using Positions = std::vector<std::uint32_t>;

constexpr int kMaxIncludeDepth = 16;
constexpr int kMaxIncludes = 10'000;
/// Slurm counts a node's CPUs in 16 bits.
constexpr std::int64_t kMaxCpus = 65533;

Field field_of(const SlurmOptions::Entry& entry) {
  return {.file = entry.file, .line = entry.line, .key = entry.key, .value = entry.value};
}

SlurmOptions with(SlurmOptions options, Fields fields) {
  for (const Field& field : fields) {
    // Old spellings take the new key, so that either overrides a DEFAULT line's other.
    const char* renamed = field.is("Procs") ? "CPUs" : field.is("Feature") ? "Features" : nullptr;
    options.set({renamed != nullptr ? renamed : field.key, field.value, std::string(field.file),
                 field.line});
  }
  return options;
}

/// Zero if it is not given.
std::int64_t count(const SlurmOptions& options, std::string_view key) {
  const SlurmOptions::Entry* entry = options.find(key);
  return entry != nullptr ? field_of(*entry).number(0, kMaxCpus) : 0;
}

SlurmNodeKind node_kind(const Field& head, SlurmOptions options) {
  const auto at_least_one = [](std::int64_t value) { return std::max<std::int64_t>(value, 1); };
  const std::int64_t boards = at_least_one(count(options, "Boards"));
  const std::int64_t cores = at_least_one(count(options, "CoresPerSocket"));
  const std::int64_t threads = at_least_one(count(options, "ThreadsPerCore"));
  const std::int64_t cpus = count(options, "CPUs");
  std::int64_t sockets = boards * count(options, "SocketsPerBoard");
  if (sockets == 0) sockets = count(options, "Sockets");
  if (sockets == 0 && cpus % (cores * threads) == 0) sockets = cpus / (cores * threads);
  if (sockets == 0) sockets = boards;
  if (sockets > kMaxCpus || sockets * cores * threads > kMaxCpus) {
    head.refuse("a node can have at most " + std::to_string(kMaxCpus) + " CPUs");
  }

  SlurmNodeKind kind;
  // CPUs= may count sockets or cores in place of threads; Slurm overrules any other number.
  const bool plausible = cpus == sockets || cpus == sockets * cores;
  kind.cpus = static_cast<std::int32_t>(plausible ? cpus : sockets * cores * threads);
  kind.sockets = static_cast<std::int32_t>(sockets);
  kind.cores_per_socket = static_cast<std::int32_t>(cores);
  kind.threads_per_core = static_cast<std::int32_t>(threads);
  kind.memory_mb = options.number("RealMemory", 1);
  kind.weight = static_cast<std::uint32_t>(
      std::min(options.number("Weight", 1), SlurmOptions::kUnlimitedNumber));
  for (const auto feature : text::split(options.text("Features"), ",")) {
    kind.features.emplace_back(feature);
  }
  kind.options = std::move(options);
  return kind;
}

/// The path of an "Include PATH" line.
std::optional<std::string_view> included_path(std::string_view line) {
  line = text::trim(line);
  const std::string_view word = line.substr(0, line.find_first_of(text::kBlanks));
  if (!same_word(word, "Include")) return std::nullopt;
  return text::trim(line.substr(word.size()));
}

class SlurmConfReader {
 public:
  explicit SlurmConfReader(const FileSource& files) : files_(&files) {}

  void read(std::string_view contents, const std::string& file, int depth) {
    for (const config::Line& line : config::split_lines(contents, file)) {
      const auto written = included_path(line.text);
      if (!written) {
        read_line(config::split_fields(line, file));
        continue;
      }
      const Field include{file, line.number_at(0), "Include", std::string(*written)};
      if (depth == kMaxIncludeDepth || ++includes_ > kMaxIncludes) {
        include.refuse("too many files include each other; does one include itself?");
      }
      const std::string path = resolve(include);
      const std::optional<std::string> included = (*files_)(path);
      if (!included) include.refuse(path + ": no such file");
      read(*included, path, depth + 1);
    }
  }

  /// A partition may name nodes that are defined after it.
  SlurmConf finish() && {
    for (const SlurmOptions& line : conf_.other_lines) {
      if (line.find("NodeSet") != nullptr) sets_[std::string(line.text("NodeSet"))] = members(line);
    }
    for (SlurmPartition& partition : conf_.partitions) {
      partition.nodes = named_nodes(partition.options);
    }
    return std::move(conf_);
  }

 private:
  [[nodiscard]] std::string resolve(const Field& include) const {
    if (include.value.empty()) include.refuse("needs a file");
    std::string path = include.value;
    const std::string cluster = text::lower(conf_.options.text("ClusterName"));
    for (std::size_t at = 0; (at = path.find("%c", at)) != std::string::npos;
         at += cluster.size()) {
      if (cluster.empty()) include.refuse("%c needs ClusterName= on an earlier line");
      path.replace(at, 2, cluster);
    }
    return beside(include.file, path);
  }

  void read_line(Fields fields) {
    const Field& head = fields.front();
    if (head.is("NodeName")) {
      read_nodes(head, with(node_defaults_, fields.subspan(1)));
    } else if (head.is("PartitionName")) {
      SlurmOptions options = with(partition_defaults_, fields.subspan(1));
      if (same_word(head.value, "DEFAULT")) {
        partition_defaults_ = std::move(options);
      } else {
        conf_.partitions.push_back({head.name(), {}, std::move(options)});
      }
    } else if (head.is("NodeSet") || head.is("DownNodes") || head.is("FrontendName") ||
               head.is("PowerAction")) {
      conf_.other_lines.push_back(with({}, fields));
    } else {
      conf_.options = with(std::move(conf_.options), fields);
    }
  }

  void read_nodes(const Field& head, SlurmOptions options) {
    if (same_word(head.value, "DEFAULT")) {
      node_defaults_ = std::move(options);
      return;
    }
    const auto kind = std::make_shared<const SlurmNodeKind>(node_kind(head, std::move(options)));
    std::vector<std::string> names = head.hosts();
    if (names.empty()) head.refuse("needs a name");
    if (conf_.nodes.size() + names.size() > kMaxHosts) {
      head.refuse("the limit is " + std::to_string(kMaxHosts) + " nodes");
    }
    for (std::string& name : names) {
      if (!positions_.try_emplace(name, static_cast<std::uint32_t>(conf_.nodes.size())).second) {
        head.refuse("node " + quote(name) + " is defined twice");
      }
      conf_.nodes.push_back({std::move(name), kind});
    }
  }

  /// What the Nodes= of a line stands for.
  [[nodiscard]] Positions named_nodes(const SlurmOptions& line) const {
    const SlurmOptions::Entry* entry = line.find("Nodes");
    if (entry == nullptr) return {};
    const Field field = field_of(*entry);
    std::vector<bool> chosen(conf_.nodes.size());
    for (const std::string& name : field.hosts()) {
      if (const auto node = positions_.find(name); node != positions_.end()) {
        chosen[node->second] = true;
      } else if (const auto set = sets_.find(name); set != sets_.end()) {
        for (const std::uint32_t member : set->second) chosen[member] = true;
      } else if (same_word(name, "ALL")) {
        chosen.assign(chosen.size(), true);
      } else {
        field.refuse("no NodeName= or NodeSet= line defines " + quote(name));
      }
    }
    Positions positions;
    for (std::uint32_t node = 0; node < chosen.size(); ++node) {
      if (chosen[node]) positions.push_back(node);
    }
    return positions;
  }

  [[nodiscard]] Positions members(const SlurmOptions& node_set) const {
    Positions positions = named_nodes(node_set);
    const std::string_view feature = node_set.text("Features");
    for (std::uint32_t node = 0; node < conf_.nodes.size(); ++node) {
      const std::vector<std::string>& features = conf_.nodes[node].kind->features;
      if (std::ranges::find(features, feature) != features.end()) positions.push_back(node);
    }
    return positions;
  }

  const FileSource* files_;
  SlurmConf conf_;
  SlurmOptions node_defaults_;
  SlurmOptions partition_defaults_;
  std::unordered_map<std::string, std::uint32_t> positions_;
  std::map<std::string, Positions> sets_;
  int includes_ = 0;
};

}  // namespace

void SlurmOptions::set(Entry entry) {
  Entry& slot = entries_[text::lower(entry.key)];
  slot = std::move(entry);
}

const SlurmOptions::Entry* SlurmOptions::find(std::string_view key) const {
  const auto found = entries_.find(text::lower(key));
  return found != entries_.end() ? &found->second : nullptr;
}

std::string_view SlurmOptions::text(std::string_view key) const {
  const Entry* entry = find(key);
  return entry != nullptr ? std::string_view(entry->value) : std::string_view();
}

std::int64_t SlurmOptions::number(std::string_view key, std::int64_t if_absent) const {
  constexpr std::int64_t kMost = std::int64_t{1} << 50;
  constexpr std::int64_t kKilo = 1024;
  const Entry* entry = find(key);
  if (entry == nullptr) return if_absent;
  std::string_view digits = entry->value;
  if (same_word(digits, "UNLIMITED") || same_word(digits, "INFINITE")) return kUnlimitedNumber;
  const bool kilo = digits.ends_with('k') || digits.ends_with('K');
  digits.remove_suffix(kilo ? 1 : 0);
  const auto value = text::whole_number(digits);
  if (!value) field_of(*entry).refuse(quote(entry->value) + " is not a whole number");
  if (*value > kMost) field_of(*entry).refuse(quote(entry->value) + " is too large");
  return *value * (kilo ? kKilo : 1);
}

SlurmConf parse_slurm_conf(std::string_view contents, const std::string& file,
                           const FileSource& files) {
  SlurmConfReader reader(files);
  reader.read(contents, file, 0);
  return std::move(reader).finish();
}

SlurmConf load_slurm_conf(const std::string& path, const FileSource& files) {
  const std::optional<std::string> contents = files(path);
  if (!contents) throw ConfigError(path, 0, "", "no such file");
  return parse_slurm_conf(*contents, path, files);
}

}  // namespace dovetail
