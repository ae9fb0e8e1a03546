#include "placement/span.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "text/words.hpp"

namespace dovetail {
namespace {

using text::quote;
using text::same_word;
/// What is wrong, if anything.
using Fault = std::optional<std::string>;

constexpr std::string_view kFullNode = "fullnode";
constexpr std::string_view kSpan = "span";
/// The key under which a malformed --span enters a comment.
constexpr std::string_view kBadOption = "--span";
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

struct Item {
  std::string key;
  std::string_view value;
  bool has_value = false;
};

Fault add_item(const Item& item, Span& span) {
  const auto& [key, value, has_value] = item;
  if (key.empty()) return "a request is missing; " + std::string(kChoices);
  if (key == kBadOption) return "--span has the malformed value " + std::string(value);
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

/// Splits a list such as "ptile = 24, block=4". There is at least one item.
std::vector<Item> items_of(std::string_view list) {
  const auto take_word = [&](std::string_view ends) {
    const std::string_view word = list.substr(0, list.find_first_of(ends));
    list = text::trim(list.substr(word.size()));
    return word;
  };
  std::vector<Item> items;
  list = text::trim(list);
  do {
    Item& item = items.emplace_back(Item{.key = text::lower(take_word("=,: \t"))});
    item.has_value = list.starts_with('=');
    if (item.has_value) {
      list = text::trim(list.substr(1));
      item.value = take_word(",: \t");
    }
    if (list.starts_with(',') || list.starts_with(':')) list = text::trim(list.substr(1));
  } while (!list.empty());
  return items;
}

Fault add_items(const std::vector<Item>& items, Span& span) {
  for (const Item& item : items) {
    if (Fault fault = add_item(item, span)) return fault;
  }
  return std::nullopt;
}

/// Paths, file names and the like are single words, so that "runs/fullnode.log" asks for nothing.
bool in_word(char c) {
  return text::is_alphanumeric(c) ||
         std::string_view("_-/\\=@.").find(c) != std::string_view::npos ||
         static_cast<unsigned char>(c) > '\x7f';
}

/// Tells a request, even a misspelt one, from "span[0]" or "span [t=5]".
bool looks_like_a_request(const Item& first, bool attached) {
  if (!attached && !first.has_value) return false;
  return (attached && first.has_value) || text::closest_word(first.key, kKeys).has_value() ||
         std::ranges::any_of(kKeys,
                             [&](std::string_view known) { return first.key.starts_with(known); });
}

/// The items that count even in prose: a documented key with a value, or fullnode among those.
std::vector<Item> documented(std::vector<Item> items) {
  const auto is_bare_fullnode = [](const Item& item) {
    return item.key == kFullNode && !item.has_value;
  };
  const std::size_t strangers = std::erase_if(items, [&](const Item& item) {
    const bool known = item.key == kBadOption || std::ranges::count(kKeys, item.key) > 0;
    return !is_bare_fullnode(item) && !(known && item.has_value && item.key != kFullNode);
  });
  if (strangers > 0) std::erase_if(items, is_bare_fullnode);
  return items;
}

/// One way to read a comment. The first fault ends it.
struct Reading {
  Span span;
  Fault fault;

  void add(const std::vector<Item>& items, bool closed) {
    if (fault || items.empty()) return;
    fault = closed ? add_items(items, span) : "the ] is missing";
  }
};

/// Reads a comment both as requests alone and as prose, and finds out which it is.
class CommentReader {
 public:
  explicit CommentReader(std::string_view comment) : rest_(comment) {
    while (!rest_.empty()) read_word();
  }

  [[nodiscard]] const Reading& reading() const { return is_prose_ ? as_prose_ : as_requests_; }

 private:
  void read_word() {
    std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, in_word));
    rest_.remove_prefix(std::max<std::size_t>(word.size(), 1));
    // In "lsf=span[hosts=1]" the brackets leave no doubt.
    if (same_word(word.substr(word.rfind('=') + 1), kSpan) && read_brackets()) {
      is_prose_ |= word.size() != kSpan.size();
      return;
    }
    while (word.ends_with('.')) word.remove_suffix(1);
    as_requests_.span.full_nodes |= same_word(word, kFullNode);
    is_prose_ |= !word.empty() && !same_word(word, kFullNode);
  }

  /// Takes the "[...]" that may follow the word span. Returns whether it is meant as a request.
  bool read_brackets() {
    const std::size_t open = rest_.find_first_not_of(text::kBlanks);
    if (open == std::string_view::npos || rest_[open] != '[') return false;
    const std::size_t close = std::min(rest_.find_first_of("[]", open + 1), rest_.size());
    const bool closed = rest_.substr(close).starts_with(']');
    const std::vector<Item> items = items_of(rest_.substr(open + 1, close - open - 1));
    as_prose_.add(documented(items), closed);
    if (!looks_like_a_request(items.front(), open == 0)) return false;
    as_requests_.add(items, closed);
    if (closed) rest_.remove_prefix(close + 1);
    // What follows an open bracket is read again as words, unless it is the comment's end.
    if (close == rest_.size() && !closed) rest_ = {};
    return true;
  }

  std::string_view rest_;
  Reading as_requests_;
  Reading as_prose_;
  bool is_prose_ = false;
};

ParsedSpan result(const Span& span, const Fault& fault) {
  if (fault) return {.span = std::nullopt, .error = "invalid span: " + *fault};
  return {.span = span, .error = {}};
}

}  // namespace

ParsedSpan parse_span(std::string_view comment) {
  const Reading reading = CommentReader(comment).reading();
  return result(reading.span, reading.fault);
}

ParsedSpan parse_span_option(std::string_view value) {
  value = text::trim(value);
  if (same_word(value.substr(0, kSpan.size() + 1), "span[") && value.ends_with(']')) {
    value = value.substr(kSpan.size() + 1, value.size() - kSpan.size() - 2);
  }
  Span span;
  const Fault fault = add_items(items_of(value), span);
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
  const std::string start = comment.empty() ? "" : std::string(comment) + " ";
  if (!span) return start + "span[" + std::string(kBadOption) + "=" + quote(option_value) + "]";
  std::string joined = start + to_string(*span);
  // Beside prose, fullnode counts only in brackets.
  if (span->full_nodes && !parse_span(joined).span.value_or(*span).full_nodes) {
    joined.insert(joined.size() - kFullNode.size(), "span[").append("]");
  }
  return joined;
}

}  // namespace dovetail
