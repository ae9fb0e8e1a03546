#include "replay/unquoted.hpp"

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "replay/values.hpp"
#include "text/words.hpp"

namespace dovetail::replay {
namespace {

constexpr int kImpossible = 1 << 20;
/// A row with more delimiters than this inside its texts is not looked into.
constexpr std::size_t kMostSurplus = 255;

/// The lines of a row that has not been completed yet.
class BrokenRow {
 public:
  BrokenRow(Aligner& aligner, const RowReader& reader) : aligner_(aligner), reader_(reader) {}

  [[nodiscard]] bool empty() const { return lines_.empty(); }

  /// The first piece goes on with the text that the line break has interrupted.
  void add(Cells pieces, std::uint32_t line) {
    const bool new_cells = empty() || pieces.size() > 1;
    cells_.insert(cells_.end(), pieces.begin() + (empty() ? 0 : 1), pieces.end());
    if (!new_cells) return;
    lines_.emplace_back(std::move(pieces), line);
    if (aligner_.align(cells_)) {
      reader_(cells_, lines_.front().second);
      lines_.clear();
      cells_.clear();
    } else if (cells_.size() > aligner_.width() + kMostSurplus) {
      give_up();
    }
  }

  void give_up() {
    for (auto& [cells, line] : lines_) reader_(cells, line);
    lines_.clear();
    cells_.clear();
  }

 private:
  Aligner& aligner_;
  const RowReader& reader_;
  std::vector<std::pair<Cells, std::uint32_t>> lines_;
  Cells cells_;
};

}  // namespace

Aligner::Aligner(std::span<const Column> columns, std::size_t width, std::string delimiter)
    : kinds_(width, Kind::unknown), names_(width), delimiter_(std::move(delimiter)) {
  using enum Meaning;
  for (const Column& column : columns) {
    Kind& kind = kinds_[column.position];
    kind = Kind::name;
    if (is_date(column.meaning)) kind = Kind::date;
    if (is_number(column.meaning) || column.meaning == id) kind = Kind::number;
    if (column.meaning == tres || column.meaning == requested_tres) kind = Kind::list;
    if (column.meaning == features) kind = Kind::features;
    if (column.meaning == free_text) kind = Kind::text;
  }
}

/// Values that a row seldom has cost more than a delimiter in a text.
int Aligner::cost_of_beginning(std::size_t column, const std::string& cell) const {
  constexpr int kUnusual = 2;
  const auto has = [&cell](char c) { return cell.find(c) != std::string::npos; };
  const auto unless = [&cell](bool fits) {
    if (fits) return 0;
    return is_missing(cell) ? kUnusual : kImpossible;
  };
  const bool digit_first = !cell.empty() && text::is_digit(cell.front());
  switch (kinds_[column]) {
    case Kind::name:
      return names_[column].contains(cell) ? 0 : kUnusual;
    case Kind::date:
      return unless(has(':') || (digit_first && parse_number(cell)));
    case Kind::number:
      return unless((digit_first && !(has('T') && has(':'))) || is_unlimited(cell));
    case Kind::list:
      return unless(has('='));
    default:
      return 0;
  }
}

/// A bar is at home in --constraint, so that is the likelier place for one.
int Aligner::cost_of_joining(std::size_t column, const std::string& before,
                             const std::string& cell) const {
  switch (kinds_[column]) {
    case Kind::text:
      return 1;
    case Kind::features:
      return before.empty() || cell.empty() ? kImpossible : 0;
    case Kind::list:
      // sacct sorts a list of TRES, so the next list begins with an earlier name.
      return delimiter_ == "," && before < cell && !before.empty() &&
                     cell.find('=') != std::string::npos
                 ? 0
                 : kImpossible;
    default:
      return kImpossible;
  }
}

bool Aligner::may_go_on(const Cells& cells) const {
  for (std::size_t column = 0; column < std::min(cells.size(), width()); ++column) {
    if (kinds_[column] == Kind::text) return true;
    if (kinds_[column] == Kind::features && column + 1 < cells.size())
      return std::ranges::count(kinds_, Kind::text) != 0;
    if (cost_of_beginning(column, cells[column]) == kImpossible) break;
  }
  return false;
}

/// Follows the cheapest way back. Where two cost the same, `late` joins in the later column.
Cells Aligner::join(const Cells& cells, const std::vector<int>& costs, bool late) const {
  const std::size_t span = cells.size() - width() + 1;
  Cells joined(width());
  for (std::size_t at = costs.size() - 1, next = cells.size(); next-- > 0;) {
    const std::size_t column = at / span;
    const bool can_begin =
        column > 0 && costs[at] == costs[at - span] + cost_of_beginning(column, cells[next]);
    const bool can_join =
        at % span > 0 &&
        costs[at] == costs[at - 1] + cost_of_joining(column, cells[next - 1], cells[next]);
    const bool joins = can_join && (late || !can_begin);
    joined[column].insert(0, (joins ? delimiter_ : "") + cells[next]);
    if (next > 0) at -= joins ? 1 : span;
  }
  return joined;
}

bool Aligner::align(Cells& cells) {
  if (cells.size() < width() || cells.size() > width() + kMostSurplus) return false;
  // For each column, and each number of joins so far, the least cost of the cells up to there.
  const std::size_t span = cells.size() - width() + 1;
  std::vector<int> costs(width() * span, kImpossible);
  for (std::size_t at = 0; at < costs.size(); ++at) {
    const std::size_t column = at / span;
    const std::size_t next = column + at % span;
    const int before = column > 0 ? costs[at - span] : at == 0 ? 0 : kImpossible;
    if (before < kImpossible)
      costs[at] = std::min(kImpossible, before + cost_of_beginning(column, cells[next]));
    if (at % span == 0) continue;
    costs[at] =
        std::min(costs[at], costs[at - 1] + cost_of_joining(column, cells[next - 1], cells[next]));
  }
  if (costs.back() == kImpossible) return false;
  if (span == 1) {
    for (std::size_t column = 0; column < width(); ++column) {
      if (kinds_[column] == Kind::name) names_[column].insert(cells[column]);
    }
    return true;
  }

  Cells early = join(cells, costs, false);
  const Cells late = join(cells, costs, true);
  for (std::size_t column = 0; column < width(); ++column) {
    const bool matters = kinds_[column] != Kind::unknown && kinds_[column] < Kind::features;
    if (matters && early[column] != late[column]) return false;
  }
  cells = std::move(early);
  return true;
}

void read_unquoted(TextFile& file, Aligner& aligner, const RowReader& reader) {
  BrokenRow broken(aligner, reader);
  const Dialect dialect{aligner.delimiter()};
  bool after_text = false;
  while (const std::optional<std::string_view> line = file.take_line()) {
    Cells cells = split_line(*line, dialect);
    const bool is_short = cells.size() < aligner.width();
    if (is_short && !broken.empty()) {
      broken.add(std::move(cells), file.line());
      continue;
    }
    broken.give_up();
    if (std::ranges::all_of(cells, &std::string::empty)) continue;
    if (aligner.may_go_on(cells)) {
      broken.add(std::move(cells), file.line());
      after_text = aligner.ends_in_text();
    } else if (!is_short || !after_text || file.unfinished()) {
      reader(cells, file.line());
    }
  }
  broken.give_up();
}

}  // namespace dovetail::replay
