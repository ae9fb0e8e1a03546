#include "replay/accounts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <vector>

#include "replay/table.hpp"
#include "replay/text_file.hpp"
#include "text/words.hpp"

namespace dovetail::replay {

namespace {

using Entry = Accounts::Entry;

[[noreturn]] void refuse(std::uint32_t line, std::string_view cause) {
  throw std::runtime_error(fmt::format("line {}: {}", line, cause));
}

std::string unquoted(std::string_view text) {
  std::string result(text::trim(text));
  std::erase_if(result, [](char c) { return c == '\'' || c == '"'; });
  return result;
}

/// Lines such as "Account - 'physics':Description='x':Fairshare=10".
std::vector<Entry> entries_of_dump(std::string_view text) {
  std::vector<Entry> entries;
  std::string parent = "root";
  for (std::uint32_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text::trim(take_line(text));
    if (line.empty() || line.starts_with('#')) continue;
    const std::size_t dash = line.find(" - ");
    const auto fields =
        text::split(dash != std::string_view::npos ? line.substr(dash + 3) : "", ":");
    if (fields.empty()) {
      refuse(number,
             "this is neither from `sacctmgr dump` nor from `sacctmgr -P show assoc "
             "format=Account,User,ParentName,Share`");
    }
    const std::string kind = text::lower(text::trim(line.substr(0, dash)));
    const std::string name = unquoted(fields.front());
    std::string shares;
    for (const std::string_view field : fields) {
      if (text::lower(field).starts_with("fairshare="))
        shares = unquoted(field.substr(field.find('=') + 1));
    }
    if (kind == "parent") parent = name;
    if (kind == "account") entries.push_back({number, name, "", parent, shares});
    if (kind == "user") entries.push_back({number, parent, name, "", shares});
  }
  return entries;
}

std::optional<std::vector<Entry>> entries_of_table(std::string_view text, char delimiter) {
  TextFile file = TextFile::of(text);
  Cells keys = split_line(file.take_line().value_or(""), {{delimiter}, true});
  std::ranges::transform(keys, keys.begin(), heading_key);
  if (std::ranges::count(keys, "account") == 0) return std::nullopt;

  std::vector<Entry> entries;
  read_csv(file, delimiter, [&](const Cells& cells, std::uint32_t line) {
    if (cells.size() < keys.size()) refuse(line, "the row has too few fields");
    Entry& entry = entries.emplace_back(Entry{line});
    for (std::size_t column = 0; column < keys.size(); ++column) {
      const std::string& key = keys[column];
      if (key == "account") entry.account = cells[column];
      if (key == "user") entry.user = cells[column];
      if (key == "parentname" || key == "parname" || key == "parent") entry.parent = cells[column];
      if (key == "share" || key == "shares" || key == "fairshare") entry.shares = cells[column];
    }
  });
  return entries;
}

}  // namespace

Accounts::Accounts() : tree_(1), positions_{{{"root", ""}, 0}} {}

Accounts Accounts::parse(std::string_view text) {
  std::optional<std::vector<Entry>> entries;
  for (const char delimiter : std::string_view("|,;\t")) {
    if (!entries) entries = entries_of_table(text, delimiter);
  }
  if (!entries) entries = entries_of_dump(text);

  // A table may list a child before its parent, so each round adds what now has a place.
  Accounts accounts;
  while (!entries->empty()) {
    std::vector<Entry> later;
    for (Entry& entry : *entries) {
      entry.account = text::lower(entry.account);
      entry.parent = !entry.user.empty() ? entry.account : text::lower(entry.parent);
      if (entry.parent.empty()) entry.parent = "root";
      if (accounts.positions_.contains({entry.parent, ""})) {
        accounts.add(entry);
      } else {
        later.push_back(entry);
      }
    }
    if (later.size() == entries->size()) {
      refuse(later[0].line,
             fmt::format("account {} is not in the tree", text::quote(later[0].parent)));
    }
    entries = std::move(later);
  }
  return accounts;
}

void Accounts::add(const Entry& entry) {
  constexpr std::int64_t kSlurmsParent = 0x7fffffff;
  const std::int64_t shares = text::same_word(entry.shares, "parent") ? kSlurmsParent
                              : entry.shares.empty()
                                  ? 1
                                  : text::whole_number(entry.shares).value_or(-1);
  if (shares < 0 || shares > kSlurmsParent) {
    refuse(entry.line, text::quote(entry.shares) + " is neither a number of shares nor \"parent\"");
  }
  priority::Association& added =
      tree_[find_or_add({entry.account, entry.user}, positions_.at({entry.parent, ""}))];
  added.uses_parent = shares == kSlurmsParent;
  added.shares = static_cast<std::uint32_t>(shares);
}

std::size_t Accounts::find_or_add(std::pair<std::string, std::string> name, std::size_t parent) {
  const bool is_user = !name.second.empty();
  const auto [found, added] = positions_.try_emplace(std::move(name), tree_.size());
  if (added) tree_.push_back({.parent = parent, .is_user = is_user});
  return found->second;
}

std::size_t Accounts::association_of(const std::string& account, const std::string& user) {
  const std::string name = account.empty() ? "root" : account;
  // No real user has this name; it keeps the jobs of a log without users apart from their account.
  return find_or_add({name, user.empty() ? ":" : user}, find_or_add({name, ""}, 0));
}

std::vector<std::string> Accounts::up_from(const std::string& account) const {
  std::vector<std::string> names{account};
  const auto own = positions_.find({account, ""});
  for (std::size_t at = own != positions_.end() ? own->second : 0; at != 0;) {
    at = tree_[at].parent;
    const auto is_there = [&](const auto& entry) { return entry.second == at; };
    const auto parent = std::find_if(positions_.begin(), positions_.end(), is_there);
    if (parent != positions_.end()) names.push_back(parent->first.first);
  }
  return names;
}

Accounts read_accounts(const std::string& path) {
  try {
    TextFile file = TextFile::open(path);
    std::string text;
    while (const auto line = file.take_line()) text.append(*line).append("\n");
    return Accounts::parse(text);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", path, error.what()));
  }
}

}  // namespace dovetail::replay
