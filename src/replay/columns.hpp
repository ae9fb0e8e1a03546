// Which column of an accounting log holds what.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "model/time.hpp"

namespace dovetail::replay {

enum class Meaning : std::uint8_t {
  id,
  user,
  account,
  partition,
  state,
  submit,
  eligible,
  start,
  end,
  run,
  limit,
  cpus,
  nodes,
  requested_nodes,
  gpus,
  memory,
  tres,
  free_text,
};

struct Column {
  Meaning meaning = Meaning::id;
  std::size_t position = 0;
  /// As the file spells it.
  std::string heading;
  /// What a bare number counts, in a column of durations.
  Seconds unit = 1;
};

/// The columns that we know. Of several with one meaning, the best comes first.
std::vector<Column> known_columns(std::span<const std::string> headings);

/// What else a replay needs, in words. Empty if these columns are enough.
std::string missing_columns(std::span<const Column> columns);

}  // namespace dovetail::replay
