#include "text/constraint_parts.hpp"

#include <cstddef>

#include "text/words.hpp"

namespace dovetail {
namespace {

/// Slurm keeps a count in 16 bits.
constexpr std::int64_t kLargestCount = 65'535;

struct Terms {
  std::vector<std::string_view> texts;
  bool joined_by_and = false;
  bool joined_by_or = false;
};

/// Splits at the operators that stand outside all brackets and parentheses.
Terms terms_of(std::string_view text) {
  Terms terms;
  std::size_t first = 0;
  std::int64_t depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '(' || letter == '[') ++depth;
    if (letter == ')' || letter == ']') --depth;
    if (depth != 0 || (letter != '&' && letter != ',' && letter != '|')) continue;
    (letter == '|' ? terms.joined_by_or : terms.joined_by_and) = true;
    terms.texts.push_back(text.substr(first, at - first));
    first = at + 1;
  }
  terms.texts.push_back(text.substr(first));
  return terms;
}

bool is_plain(std::string_view term) { return term.find_first_of("[*") == std::string_view::npos; }

bool add_count(std::string_view term, ConstraintParts& parts) {
  const std::size_t star = term.rfind('*');
  if (star == std::string_view::npos || !is_plain(term.substr(0, star))) return false;
  const auto count = text::whole_number(term.substr(star + 1));
  if (!count || *count < 1 || *count > kLargestCount) return false;
  parts.counts.push_back({term.substr(0, star), static_cast<std::int32_t>(*count)});
  return true;
}

bool add_brackets(std::string_view inside, ConstraintParts& parts) {
  const Terms terms = terms_of(inside);
  if (is_plain(inside)) {
    if (terms.joined_by_and || !parts.choices.empty()) return false;
    parts.choices = terms.texts;
    return true;
  }
  for (const std::string_view term : terms.texts) {
    if (terms.joined_by_or || !add_count(term, parts)) return false;
  }
  return true;
}

}  // namespace

std::optional<ConstraintParts> constraint_parts(std::string_view constraint) {
  ConstraintParts parts;
  if (is_plain(constraint)) return parts;
  const Terms terms = terms_of(constraint);
  if (terms.joined_by_or) return std::nullopt;
  for (const std::string_view term : terms.texts) {
    if (is_plain(term)) continue;
    const bool in_brackets = term.starts_with('[') && term.ends_with(']');
    if (!(in_brackets ? add_brackets(term.substr(1, term.size() - 2), parts)
                      : add_count(term, parts))) {
      return std::nullopt;
    }
  }
  return parts;
}

}  // namespace dovetail
