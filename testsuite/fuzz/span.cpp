#include "placement/span.hpp"

#include <algorithm>

#include "fuzz.hpp"

using namespace dovetail;

void fuzz(std::string_view input) {
  const ParsedSpan found = parse_span(input);
  require(found.span.has_value() == found.error.empty());
  if (found.span) {
    require(parse_span(to_string(*found.span)).span == found.span);
    const auto total = static_cast<std::int32_t>(input.size());
    span_refusal(*found.span, total, total % 3, {{24, 3}, {36, 2}});
  }

  // Whatever the comment, --span is neither lost in it nor changed by it.
  const std::size_t end = std::min(input.find('\n'), input.size());
  const std::string_view option = input.substr(0, end);
  const std::string_view comment = input.substr(end);
  const std::optional<Span> asked = parse_span_option(option).span;
  const std::optional<Span> kept = parse_span(comment_with_span(comment, option)).span;
  if (!asked) {
    require(!kept);
  } else if (parse_span(comment).span == Span{}) {
    require(asked->given() && kept == asked);
  }
}
