// slurm.conf as plain values, for use away from a controller. It knows the syntax, and not which
// keys a release of Slurm accepts.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/error.hpp"
#include "config/file.hpp"

namespace dovetail {

/// Keys in any letter case, and their values. Of two with the same key, the later counts.
class SlurmOptions {
 public:
  struct Entry {
    /// As it was written.
    std::string key;
    std::string value;
    std::string file;
    int line = 0;
  };

  void set(Entry entry);
  [[nodiscard]] const Entry* find(std::string_view key) const;
  /// Empty if the key is not given.
  [[nodiscard]] std::string_view text(std::string_view key) const;
  /// UNLIMITED and INFINITE give kUnlimitedNumber. Throws ConfigError if the value is no number.
  [[nodiscard]] std::int64_t number(std::string_view key, std::int64_t if_absent) const;
  /// By key in lower case.
  [[nodiscard]] const std::map<std::string, Entry>& entries() const { return entries_; }

  /// Slurm's own: the largest value in 32 bits.
  static constexpr std::int64_t kUnlimitedNumber = 0xffffffff;

 private:
  std::map<std::string, Entry> entries_;
};

/// What one NodeName= line says, with DEFAULT lines applied and the gaps filled as Slurm does.
struct SlurmNodeKind {
  std::int32_t cpus = 1;
  std::int32_t sockets = 1;
  std::int32_t cores_per_socket = 1;
  std::int32_t threads_per_core = 1;
  std::int64_t memory_mb = 1;
  std::uint32_t weight = 1;
  std::vector<std::string> features;
  /// Everything, also Gres, CoreSpecCount, MemSpecLimit and State.
  SlurmOptions options;

  [[nodiscard]] std::int32_t cores() const { return sockets * cores_per_socket; }
};

struct SlurmNode {
  std::string name;
  /// Never null; shared by the nodes of one line.
  std::shared_ptr<const SlurmNodeKind> kind;
};

struct SlurmPartition {
  std::string name;
  /// Positions in SlurmConf::nodes, ascending. ALL and NodeSet names are resolved.
  std::vector<std::uint32_t> nodes;
  /// With DEFAULT lines applied.
  SlurmOptions options;
};

struct SlurmConf {
  /// The keys for the whole cluster.
  SlurmOptions options;
  /// Both in the file's order.
  std::vector<SlurmNode> nodes;
  std::vector<SlurmPartition> partitions;
  /// DownNodes=, FrontendName=, NodeSet= and PowerAction= lines, one each.
  std::vector<SlurmOptions> other_lines;
};

/// `file` names the text in errors, and an Include starts beside it. Throws ConfigError.
SlurmConf parse_slurm_conf(std::string_view contents, const std::string& file = "slurm.conf",
                           const FileSource& files = from_disk);

/// Throws ConfigError, also if there is no such file.
SlurmConf load_slurm_conf(const std::string& path, const FileSource& files = from_disk);

}  // namespace dovetail
