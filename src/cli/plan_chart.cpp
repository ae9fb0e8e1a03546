// Nodes against time, in characters. A cell shows what fills the most of it.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/live_report.hpp"
#include "cli/terminal.hpp"

namespace dovetail::cli {
namespace {

constexpr std::size_t kMostRows = 24;
constexpr std::size_t kTickColumns = 18;
constexpr std::string_view kMarks = "#+~!=ABCDEFGHIJKLMNOPQRSTUVWXYZ";
enum Mark : std::size_t { kRunning, kPlanned, kReserved, kDown, kOthers, kFirstLetter };

class Grid {
 public:
  Grid(const Snapshot& snapshot, Seconds horizon, std::size_t columns)
      : now_(snapshot.now),
        step_(static_cast<double>(horizon) / static_cast<double>(columns)),
        columns_(columns),
        nodes_per_row_(
            std::max<std::size_t>(1, (snapshot.nodes.size() + kMostRows - 1) / kMostRows)),
        cores_((snapshot.nodes.size() + nodes_per_row_ - 1) / nodes_per_row_),
        cells_(cores_.size() * columns) {
    for (NodeIndex node = 0; node < snapshot.nodes.size(); ++node) {
      cores_[node / nodes_per_row_] += snapshot.nodes[node].capacity.cores;
    }
  }

  void fill(std::size_t mark, NodeIndex node, Interval time, std::int32_t cores) {
    const double from = std::max(0.0, static_cast<double>(time.start - now_) / step_);
    const double until =
        std::min(static_cast<double>(columns_), static_cast<double>(time.end - now_) / step_);
    if (from >= until) return;
    for (auto column = static_cast<std::size_t>(from); static_cast<double>(column) < until;
         ++column) {
      const auto left = static_cast<double>(column);
      cells_[node / nodes_per_row_ * columns_ + column][mark] +=
          cores * (std::min(until, left + 1) - std::max(from, left));
    }
  }

  [[nodiscard]] std::string row(std::size_t row) const {
    std::string marks;
    for (const Cell& cell : std::span(cells_).subspan(row * columns_, columns_)) {
      double used = 0;
      for (const double cores : cell) used += cores;
      const auto most = static_cast<std::size_t>(std::ranges::max_element(cell) - cell.begin());
      marks += used == 0 ? '.' : 2 * used < cores_[row] && most < kFirstLetter ? ':' : kMarks[most];
    }
    return marks;
  }

  [[nodiscard]] std::size_t rows() const { return cores_.size(); }
  [[nodiscard]] std::size_t nodes_per_row() const { return nodes_per_row_; }

 private:
  /// The mean number of cores under each mark.
  using Cell = std::array<double, kMarks.size()>;

  Seconds now_;
  double step_;
  std::size_t columns_;
  std::size_t nodes_per_row_;
  std::vector<double> cores_;
  std::vector<Cell> cells_;
};

void fill(Grid& grid, const Snapshot& snapshot, const explain::Agenda& agenda,
          std::size_t lettered) {
  const auto add = [&](std::size_t mark, const explain::Item& item) {
    for (const Share& share : item.layout)
      grid.fill(mark, share.node, item.time, share.taken.cores);
  };
  for (const explain::Item& item : agenda.running) add(kRunning, item);
  for (const explain::Item& item : agenda.others) add(kOthers, item);
  for (std::size_t i = 0; i < agenda.waiting.size(); ++i) {
    add(i < lettered ? kFirstLetter + i : kPlanned, agenda.waiting[i]);
  }
  for (const Reservation& reservation : snapshot.reservations) {
    for (std::size_t i = 0; i < reservation.nodes.size(); ++i) {
      const NodeIndex node = reservation.nodes[i];
      const std::int32_t cores =
          reservation.cores.empty() ? snapshot.nodes[node].capacity.cores : reservation.cores[i];
      for (const Interval& window : reservation.windows) grid.fill(kReserved, node, window, cores);
    }
  }
  for (NodeIndex node = 0; node < snapshot.nodes.size(); ++node) {
    const Node& each = snapshot.nodes[node];
    if (!each.usable) grid.fill(kDown, node, {snapshot.now, kNever}, each.capacity.cores);
  }
}

std::string coloured(std::string_view marks) {
  constexpr std::array kPalette{Style::green, Style::yellow, Style::magenta, Style::cyan};
  std::string text;
  while (!marks.empty()) {
    const char mark = marks.front();
    const std::string_view run = marks.substr(0, marks.find_first_not_of(mark));
    const Style style = mark >= 'A' && mark <= 'Z'
                            ? kPalette.at(static_cast<std::size_t>(mark - 'A') % kPalette.size())
                        : mark == '#' ? Style::blue
                        : mark == '!' ? Style::red
                                      : Style::faint;
    text += styled(style, run);
    marks.remove_prefix(run.size());
  }
  return text;
}

std::string axis(Seconds horizon, std::size_t columns) {
  std::string text = "|now";
  for (std::size_t column = kTickColumns; column + kTickColumns <= columns;
       column += kTickColumns) {
    const Seconds ahead = horizon * static_cast<Seconds>(column) / static_cast<Seconds>(columns);
    text.resize(column, ' ');
    text += "|+" + format_duration(ahead / kMinute * kMinute);
  }
  return text;
}

}  // namespace

std::string plan_chart(const explain::PlannedCluster& cluster, const explain::Agenda& agenda,
                       std::size_t lettered, Seconds horizon, std::size_t columns) {
  const Snapshot& snapshot = cluster.snapshot();
  std::size_t name_columns = 0;
  for (const Node& node : snapshot.nodes)
    name_columns = std::max(name_columns, columns_of(printable(node.name)));
  const std::size_t margin =
      snapshot.nodes.size() > kMostRows ? 2 * name_columns + 3 : name_columns + 1;
  // Whole ticks, so that the labels are round.
  const std::size_t width =
      std::clamp<std::size_t>((columns - std::min(columns, margin)) / kTickColumns, 1, 12) *
      kTickColumns;
  Grid grid(snapshot, horizon, width);
  fill(grid, snapshot, agenda, lettered);

  std::string text = std::string(margin, ' ') + axis(horizon, width) + "\n";
  for (std::size_t row = 0; row < grid.rows(); ++row) {
    const std::size_t first = row * grid.nodes_per_row();
    const std::size_t last = std::min(snapshot.nodes.size(), first + grid.nodes_per_row()) - 1;
    const std::string label = printable(snapshot.nodes[first].name +
                                        (last > first ? ".." + snapshot.nodes[last].name : ""));
    text += label + std::string(margin - columns_of(label), ' ') + coloured(grid.row(row)) + "\n";
  }
  return text +
         styled(Style::faint, std::string("# running  A-Z as above  + other planned  ") +
                                  (agenda.others.empty() ? "" : "= not listed  ") +
                                  ": mostly idle  . idle  ~ reserved  ! down") +
         "\n";
}

}  // namespace dovetail::cli
