#include "placement/span.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "text/words.hpp"

namespace dovetail {
namespace {

using text::quote;
using text::same_word;
/// What is wrong, if anything.
using Fault = std::optional<std::string>;

constexpr std::string_view kFullNode = "fullnode";
constexpr std::string_view kSpan = "span";
constexpr std::array<std::string_view, 4> kKeys = {"ptile", "block", "hosts", kFullNode};
constexpr std::string_view kChoices = "use ptile=CORES, block=CORES, hosts=1 or fullnode";
constexpr std::int64_t kMostCores = 65535;

Fault set_cores(const std::string& key, std::string_view value, std::int32_t& cores) {
  const auto number = text::whole_number(value);
  if (!number || *number < 1 || *number > kMostCores) {
    return key + " needs a number of cores from 1 to " + std::to_string(kMostCores) + ", not " +
           quote(value);
  }
  if (cores != 0 && cores != *number) {
    return key + " is given twice, as " + std::to_string(cores) + " and as " +
           std::to_string(*number);
  }
  cores = static_cast<std::int32_t>(*number);
  return std::nullopt;
}

Fault add_item(const std::string& key, std::string_view value, Span& span) {
  if (key == "ptile") return set_cores(key, value, span.ptile);
  if (key == "block") return set_cores(key, value, span.block);
  if (key == "hosts") {
    span.one_host = true;
    if (text::whole_number(value) == 1) return std::nullopt;
    return "hosts can only be 1, not " + quote(value) + "; for more nodes use --nodes";
  }
  if (key == kFullNode) {
    span.full_nodes = true;
    return value.empty() ? Fault() : "fullnode takes no value";
  }
  const auto meant = text::closest_word(key, kKeys);
  return quote(key) + " is unknown; " +
         (meant ? "did you mean " + std::string(*meant) + "?" : std::string(kChoices));
}

/// Adds a list such as "ptile = 24, block=4".
Fault add_items(std::string_view items, Span& span) {
  const auto take_word = [&](std::string_view ends) {
    const std::string_view word = items.substr(0, items.find_first_of(ends));
    items = text::trim(items.substr(word.size()));
    return word;
  };
  items = text::trim(items);
  do {
    const std::string key = text::lower(take_word("=,: \t"));
    if (key.empty()) return "a request is missing; " + std::string(kChoices);
    std::string_view value;
    if (items.starts_with('=')) {
      items = text::trim(items.substr(1));
      value = take_word(",: \t");
    }
    if (Fault fault = add_item(key, value, span)) return fault;
    if (items.starts_with(',') || items.starts_with(':')) items = text::trim(items.substr(1));
  } while (!items.empty());
  return std::nullopt;
}

/// Paths, file names and the like are single words, so that "runs/fullnode.log" asks for nothing.
bool in_word(char c) {
  return text::is_alphanumeric(c) ||
         std::string_view("_-/\\=@.").find(c) != std::string_view::npos ||
         static_cast<unsigned char>(c) > '\x7f';
}

/// Tells a request, even a misspelt one, from prose such as "span[0]" or "time span [t=5]".
bool is_request(std::string_view items, bool attached) {
  items = text::trim(items);
  const std::string_view key(items.begin(), std::ranges::find_if_not(items, text::is_alphanumeric));
  const bool has_value = text::trim(items.substr(key.size())).starts_with('=');
  if (!attached && !has_value) return false;
  return (attached && has_value) || text::closest_word(key, kKeys).has_value() ||
         std::ranges::any_of(kKeys, [&](std::string_view known) {
           return same_word(key.substr(0, known.size()), known);
         });
}

/// Reads the "[...]" that may follow the word span, and takes it off `rest`.
Fault add_brackets(std::string_view& rest, Span& span) {
  const std::string_view after = text::trim(rest);
  if (!after.starts_with('[')) return std::nullopt;
  const std::size_t close = after.find_first_of("[]", 1);
  const std::string_view items = after.substr(0, close).substr(1);
  if (!is_request(items, rest.starts_with('['))) return std::nullopt;
  if (close == std::string_view::npos || after[close] != ']') return "the ] is missing";
  rest = after.substr(close + 1);
  return add_items(items, span);
}

ParsedSpan result(const Span& span, const Fault& fault) {
  if (fault) return {.span = std::nullopt, .error = "invalid span: " + *fault};
  return {.span = span, .error = {}};
}

}  // namespace

ParsedSpan parse_span(std::string_view comment) {
  Span span;
  while (!comment.empty()) {
    std::string_view word(comment.begin(), std::ranges::find_if_not(comment, in_word));
    comment.remove_prefix(std::max<std::size_t>(word.size(), 1));
    // In "lsf=span[hosts=1]" the brackets leave no doubt.
    if (same_word(word.substr(word.rfind('=') + 1), kSpan)) {
      if (const Fault fault = add_brackets(comment, span)) return result(span, fault);
    }
    while (word.ends_with('.')) word.remove_suffix(1);
    if (same_word(word, kFullNode)) span.full_nodes = true;
  }
  return result(span, std::nullopt);
}

ParsedSpan parse_span_option(std::string_view value) {
  value = text::trim(value);
  if (same_word(value.substr(0, kSpan.size() + 1), "span[") && value.ends_with(']')) {
    value = value.substr(kSpan.size() + 1, value.size() - kSpan.size() - 2);
  }
  Span span;
  const Fault fault = add_items(value, span);
  return result(span, fault);
}

std::string to_string(const Span& span) {
  std::string words;
  if (span.ptile > 0) words += " span[ptile=" + std::to_string(span.ptile) + "]";
  if (span.block > 0) words += " span[block=" + std::to_string(span.block) + "]";
  if (span.one_host) words += " span[hosts=1]";
  if (span.full_nodes) words += " fullnode";
  return std::string(text::trim(words));
}

std::string comment_with_span(std::string_view comment, std::string_view option_value) {
  const std::optional<Span> span = parse_span_option(option_value).span;
  if (span && span == parse_span(comment).span) return std::string(comment);
  const std::string request = span ? to_string(*span) : "span[option=" + quote(option_value) + "]";
  return comment.empty() ? request : std::string(comment) + " " + request;
}

}  // namespace dovetail
