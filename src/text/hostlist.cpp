#include "text/hostlist.hpp"

#include <sys/types.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <stdexcept>

#include "text/words.hpp"

// Slurm's header spells the list's type differently in each release, and lacks the iterator.
extern "C" {
struct hostlist;
struct hostlist_iterator;
hostlist* slurm_hostlist_create(const char* expression);
void slurm_hostlist_destroy(hostlist* list);
int slurm_hostlist_count(hostlist* list);
int slurm_hostlist_push_host(hostlist* list, const char* name);
ssize_t slurm_hostlist_ranged_string(hostlist* list, std::size_t size, char* text);
hostlist_iterator* slurm_hostlist_iterator_create(hostlist* list);  // it ends with the list
char* slurm_hostlist_next(hostlist_iterator* position);
}

namespace dovetail {
namespace {

using text::quote;

/// A pointer to Slurm's function would have to be bound in every program that loads a plugin.
struct ListDestroyer {
  void operator()(hostlist* list) const { slurm_hostlist_destroy(list); }
};
using List = std::unique_ptr<hostlist, ListDestroyer>;

/// Slurm ends the process at 262,144 ranges, and a range takes two characters.
constexpr std::size_t kLongestExpression = 500'000;
/// Slurm cannot spell out names that are much longer.
constexpr std::size_t kLongestName = 64;

List parsed(std::string_view expression) {
  List list(slurm_hostlist_create(std::string(expression).c_str()));
  if (list) return list;
  throw std::invalid_argument(quote(expression) + " is not a list of nodes such as n[01-16,20]");
}

std::size_t size_of(const List& list) {
  return static_cast<std::size_t>(slurm_hostlist_count(list.get()));
}

/// Slurm multiplies brackets out however long that takes, and accepts one that is never closed.
void require_bounds(std::string_view rest) {
  if (rest.size() > kLongestExpression) {
    throw std::invalid_argument("is longer than " + std::to_string(kLongestExpression) +
                                " characters");
  }
  for (std::size_t total = 0, names = 1, length = 0; !rest.empty(); rest.remove_prefix(1)) {
    if (rest.front() == '[') {
      const std::size_t close = rest.find(']');
      if (close == std::string_view::npos) throw std::invalid_argument("a [ is never closed");
      names *= size_of(parsed(rest.substr(0, close + 1)));
      rest.remove_prefix(close);
    } else if (rest.front() == ']' || rest.front() == '=') {
      throw std::invalid_argument(quote(rest) + " is not part of a node's name");
    } else if (rest.front() == ',' || text::is_blank(rest.front())) {
      total += length > 0 ? names : 0;
      names = 1;
      length = 0;
      continue;
    }
    if (++length > kLongestName) throw std::invalid_argument("a node's name is too long");
    if (total + names > kMaxHosts)
      throw std::invalid_argument("names more than " + std::to_string(kMaxHosts) + " nodes");
  }
}

}  // namespace

std::vector<std::string> expand_hostlist(std::string_view expression) {
  require_bounds(expression);
  const List list = parsed(expression);
  hostlist_iterator* position = slurm_hostlist_iterator_create(list.get());
  std::vector<std::string> names(size_of(list));
  for (std::string& name : names) {
    const std::unique_ptr<char, decltype(&std::free)> next(slurm_hostlist_next(position),
                                                           std::free);
    if (!next) throw std::invalid_argument("a node's name is too long");
    name = next.get();
  }
  return names;
}

std::string compress_names(std::span<const std::string> names) {
  const List list = parsed("");
  std::size_t room = 1;
  for (const std::string& name : names) {
    slurm_hostlist_push_host(list.get(), name.c_str());
    room += name.size() + std::string_view("[],").size();
  }
  std::string text(room, '\0');
  text.resize(static_cast<std::size_t>(
      std::max<ssize_t>(0, slurm_hostlist_ranged_string(list.get(), room, text.data()))));
  return text;
}

}  // namespace dovetail
