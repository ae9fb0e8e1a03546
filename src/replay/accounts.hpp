// What sacctmgr says of a site: its account tree, its QOS, and their limits.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "facts/facts.hpp"
#include "replay/text_file.hpp"

namespace dovetail::replay {

class Accounts {
 public:
  /// What a file says of an account, a user in it, or a QOS. The keys are as heading_key gives
  /// them.
  struct Entry {
    std::uint32_t line = 0;
    std::map<std::string, std::string, std::less<>> values;
  };

  /// Only the root.
  Accounts();

  /// Adds the file that `sacctmgr dump` writes, or the output of `sacctmgr -P show assoc` or `show
  /// qos`. Throws std::runtime_error with the line and the cause.
  void read(TextFile file);
  /// The same by its path, which an error names.
  void read(const std::string& path);

  /// A user or an account that is not there yet joins with one share.
  const AssociationFacts& association_of(const std::string& account, const std::string& user,
                                         const std::string& partition = "");

  /// Each comes after its parent, and its id is its position from 1.
  std::vector<AssociationFacts> associations;
  std::vector<QosFacts> qos;
  /// The limits that are set, and that a replay does not know.
  std::set<std::string> left_out;

 private:
  /// Account, user and partition.
  using Name = std::tuple<std::string, std::string, std::string>;

  void add_tree(std::vector<Entry> entries);
  AssociationFacts& find_or_add(const Name& name, std::uint32_t parent);

  std::map<Name, std::uint32_t> ids_;
};

}  // namespace dovetail::replay
