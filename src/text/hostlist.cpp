#include "text/hostlist.hpp"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <stdexcept>
#include <utility>

#include "text/words.hpp"

namespace dovetail {
namespace {

using Names = std::vector<std::string>;
using text::quote;

constexpr std::size_t kLongestName = 255;
constexpr std::size_t kLongestNumber = 18;

void require_room(std::size_t count) {
  if (count > kMaxHosts) {
    throw std::invalid_argument("names more than " + std::to_string(kMaxHosts) + " nodes");
  }
}

/// Adds the numbers of "7" or "01-16", each as wide as the first.
void add_range(std::string_view range, Names& numbers) {
  const std::size_t dash = range.find('-');
  const std::string_view from = text::trim(range.substr(0, dash));
  const std::string_view to =
      dash == std::string_view::npos ? from : text::trim(range.substr(dash + 1));
  const auto first = text::whole_number(from);
  const auto last = text::whole_number(to);
  if (!first || !last || *last < *first || std::max(from.size(), to.size()) > kLongestNumber) {
    throw std::invalid_argument(quote(range) + " is not an ascending range such as 01-16");
  }
  require_room(numbers.size() + static_cast<std::size_t>(*last - *first) + 1);
  for (std::int64_t number = *first; number <= *last; ++number) {
    const std::string digits = std::to_string(number);
    numbers.push_back(std::string(from.size() - std::min(from.size(), digits.size()), '0') +
                      digits);
  }
}

/// Takes a bracket or a run of plain characters off `rest`, and gives what it can stand for.
Names take_part(std::string_view& rest) {
  if (!rest.starts_with('[')) {
    const std::string_view plain = rest.substr(0, rest.find_first_of("[, \t"));
    if (plain.find_first_of("]=") != std::string_view::npos) {
      throw std::invalid_argument(quote(plain) + " is not a node's name");
    }
    rest.remove_prefix(plain.size());
    return {std::string(plain)};
  }
  const std::size_t close = rest.find(']');
  if (close == std::string_view::npos) throw std::invalid_argument("a [ is never closed");
  Names numbers;
  for (const auto range : text::split(rest.substr(1, close - 1), ",")) add_range(range, numbers);
  if (numbers.empty()) throw std::invalid_argument("[] holds no number");
  rest.remove_prefix(close + 1);
  return numbers;
}

Names joined(const Names& heads, const Names& tails) {
  require_room(heads.size() * tails.size());
  Names names;
  names.reserve(heads.size() * tails.size());
  for (const std::string& head : heads) {
    for (const std::string& tail : tails) {
      if (head.size() + tail.size() > kLongestName) {
        throw std::invalid_argument(quote(head + tail) + " is too long for a node's name");
      }
      names.push_back(head + tail);
    }
  }
  return names;
}

}  // namespace

std::vector<std::string> expand_hostlist(std::string_view expression) {
  const auto separates = [](char c) { return c == ',' || c == ' ' || c == '\t'; };
  Names all;
  while (!expression.empty()) {
    if (separates(expression.front())) {
      expression.remove_prefix(1);
      continue;
    }
    Names names = {""};
    while (!expression.empty() && !separates(expression.front())) {
      names = joined(names, take_part(expression));
    }
    require_room(all.size() + names.size());
    std::ranges::move(names, std::back_inserter(all));
  }
  return all;
}

}  // namespace dovetail
