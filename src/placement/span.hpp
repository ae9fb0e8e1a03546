// What a user may ask of a job's layout: span[ptile=X], span[block=X], span[hosts=1] and fullnode.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "model/rules.hpp"

namespace dovetail {

struct ParsedSpan {
  /// Empty if the request is malformed.
  std::optional<Span> span;
  /// For the user; empty if there is a span.
  std::string error;
};

/// The request in a job's comment, or Span{}. Among other words only the documented keys of
/// span[...] count; a bare fullnode, and a misspelt key as a fault, need a comment of requests
/// alone.
ParsedSpan parse_span(std::string_view comment);

/// Reads the value of --span, such as "block=4" or "fullnode", which must be a request throughout.
ParsedSpan parse_span_option(std::string_view value);

/// The request as it is written in a comment.
std::string to_string(const Span& span);

/// The comment with the request of --span added, unless it is there already. A malformed value is
/// added too, in a form that parse_span refuses.
std::string comment_with_span(std::string_view comment, std::string_view option_value);

/// How many nodes there are with each number of usable cores.
using NodeSizes = std::map<std::int32_t, std::int32_t>;

/// Why these nodes could never hold the job in this span, with the nearest counts that they could
/// hold; nothing if they can. It looks at cores alone.
std::optional<std::string> span_refusal(const Span& span, std::int32_t total_cores,
                                        std::int32_t cores_per_task, const NodeSizes& sizes);

/// Why the span contradicts the job's --nodes, if it does on any cluster.
std::optional<std::string> span_conflict(const Span& span, std::int32_t total_cores,
                                         std::int32_t min_nodes, std::int32_t max_nodes);

}  // namespace dovetail
