// What the columns of a log mean.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dovetail::replay {

enum class Meaning : std::uint8_t {
  id,
  user,
  account,
  partition,
  qos,
  reservation,
  features,
  state,
  tres,
  requested_tres,
  gres,
  // Dates.
  submit,
  eligible,
  start,
  end,
  // Numbers, up to free_text.
  wait,
  run,
  limit,
  cpus,
  nodes,
  requested_nodes,
  gpus,
  memory,
  /// It says nothing that a replay needs, and may hold any character.
  free_text,
};

constexpr bool is_date(Meaning meaning) {
  return meaning >= Meaning::submit && meaning <= Meaning::end;
}
constexpr bool is_number(Meaning meaning) {
  return meaning >= Meaning::wait && meaning < Meaning::free_text;
}

struct Column {
  Meaning meaning = Meaning::id;
  std::size_t position = 0;
  /// As the file spells it.
  std::string heading;
  /// What a bare number counts, in seconds or megabytes.
  double unit = 1;
};

/// Reads the value of --column, such as "limit=max_time:min". The position is not known yet. Throws
/// std::invalid_argument.
Column parse_column_choice(std::string_view choice);

/// The columns that are known or chosen. Of several with one meaning, the best comes first.
std::vector<Column> known_columns(std::span<const std::string> headings,
                                  std::span<const Column> chosen = {});

/// What else a replay needs, in words. Empty if these columns are enough.
std::string missing_columns(std::span<const Column> columns);

}  // namespace dovetail::replay
