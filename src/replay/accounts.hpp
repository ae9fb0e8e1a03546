// The account tree of a replay.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "priority/fair_share.hpp"

namespace dovetail::replay {

class Accounts {
 public:
  /// What a file says of an account, or of a user in it.
  struct Entry {
    std::uint32_t line = 0;
    std::string account;
    std::string user;
    std::string parent;
    std::string shares;
  };

  /// Only the root.
  Accounts();

  /// Reads the file that `sacctmgr dump` writes, or the output of `sacctmgr -P show assoc
  /// format=Account,User,ParentName,Share`. Throws std::runtime_error with the line and the cause.
  static Accounts parse(std::string_view text);

  /// A position in tree(). A user or an account that is not there yet joins with one share.
  std::size_t association_of(const std::string& account, const std::string& user);

  /// The account and those above it.
  [[nodiscard]] std::vector<std::string> up_from(const std::string& account) const;

  [[nodiscard]] const priority::AccountTree& tree() const { return tree_; }

 private:
  void add(const Entry& entry);
  std::size_t find_or_add(std::pair<std::string, std::string> name, std::size_t parent);

  priority::AccountTree tree_;
  /// By account and user. An account itself has no user.
  std::map<std::pair<std::string, std::string>, std::size_t> positions_;
};

Accounts read_accounts(const std::string& path);

}  // namespace dovetail::replay
