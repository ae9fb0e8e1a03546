#include "replay/accounting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "model/interner.hpp"
#include "model/request.hpp"
#include "replay/values.hpp"
#include "text/amounts.hpp"
#include "text/slurm_text.hpp"
#include "text/words.hpp"

namespace dovetail::replay {
namespace {

using Values = std::span<const std::string_view>;

/// The convention that the first telling value shows. `look` gives that of a value, and sets its
/// second argument if the value needs one but shows none. Throws if no other value shows it either.
template <typename Convention>
Convention infer(const Records& records, bool (*applies)(Meaning), std::string_view question,
                 auto look) {
  Convention shown = Convention::unknown;
  std::string doubt;
  records.for_each([&](Values values, std::uint32_t line) {
    for (std::size_t at = 0; at < values.size() && shown == Convention::unknown; ++at) {
      bool in_doubt = false;
      if (applies(records.columns()[at].meaning)) shown = look(values[at], in_doubt);
      if (in_doubt && doubt.empty())
        doubt = fmt::format("line {}: {} {}", line, text::quote(values[at]), question);
    }
  });
  if (shown == Convention::unknown && !doubt.empty()) throw std::runtime_error(doubt);
  return shown;
}

DateOrder infer_date_order(const Records& records) {
  DateReader day_first(DateOrder::day_first);
  DateReader month_first(DateOrder::month_first);
  const auto order = infer<DateOrder>(
      records, is_date,
      "may have the day or the month first. Say which with --date-order dmy or mdy",
      [&](std::string_view date, bool& in_doubt) {
        if (date.substr(0, 3).find_first_of("/-") == std::string_view::npos)
          return DateOrder::unknown;
        const std::optional<Instant> one = day_first.read(date);
        const std::optional<Instant> other = month_first.read(date);
        in_doubt = one && other && one != other;
        if (one.has_value() == other.has_value()) return DateOrder::unknown;
        return one ? DateOrder::day_first : DateOrder::month_first;
      });
  return order != DateOrder::unknown ? order : DateOrder::day_first;
}

Decimal infer_decimal(const Records& records) {
  return infer<Decimal>(
      records, is_number,
      "may have a decimal sign or a mark for thousands. Give the decimal sign with --decimal point "
      "or comma",
      [&](std::string_view number, bool& in_doubt) {
        // Where a comma is the decimal sign, spreadsheets separate with semicolons.
        in_doubt = depends_on_decimal(number) &&
                   (records.has_semicolons || number[number.size() - 4] == '.');
        // sacct writes "1.50G" with a point in any country.
        const bool bare = !number.empty() && text::is_digit(number.back());
        return bare ? decimal_shown_by(number) : Decimal::unknown;
      });
}

/// The database's own tables number the first few TRES.
std::int32_t amount_of(const Counts& tres, const char* name, const char* number) {
  const auto found = tres.contains(name) ? tres.find(name) : tres.find(number);
  if (found == tres.end()) return 0;
  return static_cast<std::int32_t>(std::clamp<std::int64_t>(found->second, 0, kUnlimited));
}

class JobReader {
 public:
  JobReader(const Records& records, const LogHints& hints, Log& log)
      : columns_(records.columns()),
        dates_(
            hints.date_order != DateOrder::unknown ? hints.date_order : infer_date_order(records),
            hints.time_zone),
        decimal_(hints.decimal != Decimal::unknown ? hints.decimal : infer_decimal(records)),
        log_(&log) {
    log.needs.clear();
    needs_({});
  }

  /// After the first fault of a row, what is read no longer matters.
  void add(Values values, std::uint32_t line) {
    values_ = values;
    skip_.reset();
    notes_.clear();
    LoggedJob job{.id = id(), .line = line};
    if (job.id.find('.') != std::string::npos)
      return remark(log_->skipped, "the row is a step of a job", line);
    Needs needs{.qos = text::lower(text_of(Meaning::qos)),
                .reservation = std::string(text_of(Meaning::reservation)),
                .features = std::string(text_of(Meaning::features))};
    read_times(job);
    read_size(job, needs);
    if (skip_) return remark(log_->skipped, skip_->first, line, skip_->second);

    if (job.id.empty()) job.id = std::to_string(line);
    job.user = log_->users.number(text_of(Meaning::user));
    job.account = log_->accounts.number(text::lower(text_of(Meaning::account)));
    job.partition = log_->partitions.number(text_of(Meaning::partition));
    job.needs = needs_(needs);
    for (const char* note : notes_) remark(log_->notes, note, line);
    log_->jobs.push_back(std::move(job));
  }

 private:
  void skip(std::string cause, std::string_view example = {}) {
    if (!skip_) skip_ = {std::move(cause), example};
  }

  /// The best column of that meaning which has a value in this row.
  [[nodiscard]] const Column* column_of(Meaning meaning) const {
    const auto found = std::ranges::find_if(columns_, [&](const Column& column) {
      return column.meaning == meaning && !is_missing(value_in(column));
    });
    return found != columns_.end() ? &*found : nullptr;
  }

  [[nodiscard]] std::string_view value_in(const Column& column) const {
    return values_[static_cast<std::size_t>(&column - columns_.data())];
  }

  [[nodiscard]] bool has_column(Meaning meaning) const {
    return std::ranges::count(columns_, meaning, &Column::meaning) != 0;
  }

  [[nodiscard]] std::string_view text_of(Meaning meaning) const {
    const Column* column = column_of(meaning);
    return column != nullptr ? value_in(*column) : std::string_view();
  }

  /// Nothing if the value is missing. One that is there but makes no sense is a fault.
  template <typename Parse>
  auto read(Meaning meaning, std::string_view kind, Parse parse) {
    const Column* column = column_of(meaning);
    if (column == nullptr) return decltype(parse("", 1)){};
    const auto value = parse(value_in(*column), column->unit);
    if (!value) skip(fmt::format("{} is not {}", column->heading, kind), value_in(*column));
    return value;
  }

  std::optional<Instant> instant(Meaning meaning) {
    if (is_rounded(text_of(meaning), decimal_))
      return read(meaning, "exact, as a spreadsheet has rounded it",
                  [](auto... /*cell*/) { return std::optional<Instant>(); });
    return read(meaning, "a date with a time of day", [this](std::string_view text, double) {
      if (text.find(':') != std::string_view::npos) return dates_.read(text);
      return instant_from(parse_number(text, decimal_).value_or(-1));
    });
  }

  std::optional<Seconds> duration(Meaning meaning) {
    return read(meaning, "a duration", [this](std::string_view text, double unit) {
      return duration_in_cell(text, unit, decimal_);
    });
  }

  std::int32_t count(Meaning meaning, std::int32_t otherwise) {
    const auto own = read(meaning, "a count", [this](std::string_view text, double) {
      return count_in_cell(text, decimal_);
    });
    return own.value_or(0) > 0 ? *own : otherwise;
  }

  /// "1200.batch" and "1200.0" are steps. But an export may also spell job 1200 as "1200.0" or
  /// "1.200", and then it has a time limit, which steps lack.
  [[nodiscard]] std::string id() const {
    const std::string_view id = text_of(Meaning::id);
    if (text::whole_number(id) || column_of(Meaning::limit) == nullptr) return std::string(id);
    const double number = parse_number(id, decimal_).value_or(0.5);
    return number == std::floor(number) ? std::to_string(std::llround(number)) : std::string(id);
  }

  void read_times(LoggedJob& job) {
    const std::optional<Instant> start = instant(Meaning::start);
    job.run = run_time(start);
    const std::optional<Instant> submit = instant(Meaning::submit);
    const std::optional<Instant> eligible = instant(Meaning::eligible);
    if (!submit && !eligible) skip("the submit time is unknown");
    job.submit = std::max(submit.value_or(Instant{}).time, eligible.value_or(Instant{}).time);
    if (submit && !submit->has_seconds) notes_.push_back("the submit time has no seconds");
    if (start) {
      job.start = std::max(job.submit, start->time);
    } else if (const auto wait = duration_in_cell(text_of(Meaning::wait), wait_unit(), decimal_)) {
      if (*wait >= 0)
        job.start = std::max(job.submit, (submit ? submit->time : job.submit) + *wait);
    }
    job.limit = time_limit(job.run);
    job.run = std::min(job.run, job.limit);
  }

  [[nodiscard]] double wait_unit() const {
    const Column* column = column_of(Meaning::wait);
    return column != nullptr ? column->unit : 1;
  }

  Seconds run_time(const std::optional<Instant>& start) {
    const std::string state = text::lower(text_of(Meaning::state));
    const bool ended = column_of(Meaning::end) != nullptr;
    std::optional<Seconds> run = duration(Meaning::run);
    if (state == "pending" || (has_column(Meaning::start) && !start && run.value_or(0) == 0)) {
      skip("the job never started");
    } else if (state == "running" || state == "suspended" ||
               (state.empty() && has_column(Meaning::end) && !ended)) {
      skip("the job had not ended");
    } else if (!run) {
      if (const auto end = instant(Meaning::end); start && end) run = end->time - start->time;
    }
    if (run.value_or(0) <= 0) skip("the job has no run time");
    return run.value_or(0);
  }

  Seconds time_limit(Seconds run) {
    if (is_unlimited(text_of(Meaning::limit))) {
      notes_.push_back("the job has no time limit of its own, and is planned for a year");
      return std::max(kYear, run);
    }
    const Seconds limit = duration(Meaning::limit).value_or(0);
    if (limit <= 0) skip("the job has no time limit");
    // Slurm ends a job within minutes of its limit; far more suggests a mistake in the units.
    if (run > 2 * limit + kHour)
      notes_.push_back("the job ran far past its limit, and is cut short");
    return limit;
  }

  void read_size(LoggedJob& job, Needs& needs) {
    const Counts asked = parse_tres(text_of(Meaning::requested_tres));
    Counts tres = parse_tres(text_of(Meaning::tres));
    if (tres.empty()) tres = asked;
    // The type of GPU that it was given binds it only if it asked for that.
    const auto is_typed = [](const auto& each) { return each.first.starts_with("gres/gpu:"); };
    if (asked.contains("gres/gpu") && tres.contains("gres/gpu") &&
        std::ranges::none_of(asked, is_typed))
      std::erase_if(tres, is_typed);
    job.requested_nodes = count(Meaning::requested_nodes, amount_of(asked, "node", "4"));
    job.given_nodes = count(Meaning::nodes, amount_of(tres, "node", "4"));
    job.cpus = count(Meaning::cpus, amount_of(tres, "cpu", "1"));
    if (job.cpus == 0) {
      job.cpus = job.given_nodes > 0 ? job.given_nodes : job.requested_nodes;
      job.whole_nodes = true;
      notes_.push_back("the job has a count of nodes but none of CPUs, so it takes whole nodes");
    }
    if (job.cpus == 0) skip("the job has no processors");
    read_devices(tres, job, needs);
    read_memory(job, amount_of(tres, "mem", "2"));
  }

  /// A site may track GPUs by type, as a whole, or both ways.
  void read_devices(Counts tres, LoggedJob& job, Needs& needs) {
    const std::string_view gres = text_of(Meaning::gres);
    // ReqGRES is for each node, and AllocGRES for all of them.
    const bool each = !gres.empty() && text::lower(column_of(Meaning::gres)->heading) == "reqgres";
    for (const auto& [kind, amount] : by_kind(parse_devices(gres))) {
      tres.try_emplace("gres/" + kind,
                       std::min<std::int64_t>(amount, kUnlimited) *
                           (each ? std::max({1, job.given_nodes, job.requested_nodes}) : 1));
    }
    std::int64_t typed = 0;
    for (const auto& [name, amount] : tres) {
      if (amount <= 0 || !(name.starts_with("gres/") || name.starts_with("license/"))) continue;
      needs.tres[name] = std::min<std::int64_t>(amount, kUnlimited);
      if (name.starts_with("gres/gpu:")) typed += needs.tres[name];
    }
    tres["gres/gpu"] = std::max(tres["gres/gpu"], typed);
    job.gpus = count(Meaning::gpus, amount_of(tres, "gres/gpu", ""));
    if (job.gpus > 0) needs.tres["gres/gpu"] = job.gpus;
  }

  void read_memory(LoggedJob& job, std::int64_t in_tres) {
    // Before Slurm 21.08 a last letter says whether it is for each CPU or for each node.
    std::string_view amount = text_of(Meaning::memory);
    job.memory_is_per_node = amount.ends_with('n');
    job.memory_mb = in_tres;
    if (in_tres > 0 || amount.empty()) return;
    double times = 1;
    if (amount.ends_with('c')) times = job.cpus;
    if (amount.ends_with('n')) times = std::max({1, job.requested_nodes, job.given_nodes});
    if (amount.ends_with('c') || amount.ends_with('n') || amount.ends_with('?'))
      amount.remove_suffix(1);
    const std::optional<double> bare = parse_number(amount, decimal_);
    const std::optional<double> each =
        bare ? *bare * column_of(Meaning::memory)->unit : parse_megabytes(amount);
    if (each.value_or(-1) < 0)
      return notes_.push_back("the memory cannot be read, and counts as none");
    job.memory_mb = std::llround(std::min(*each * times, kLargestValue));
  }

  std::span<const Column> columns_;
  DateReader dates_;
  Decimal decimal_;
  Log* log_;
  Interner<Needs> needs_{log_->needs};

  Values values_;
  /// Why the row gives no job, and the value at fault.
  std::optional<std::pair<std::string, std::string_view>> skip_;
  std::vector<const char*> notes_;
};

/// Slurm's order. Ids such as "9" and "10", or "7_9" and "7_10", compare as numbers.
bool submitted_before(const LoggedJob& a, const LoggedJob& b) {
  const auto key = [](const LoggedJob& job) {
    const std::string_view id = job.id;
    const std::string_view number = id.substr(0, id.find_first_of("_+"));
    return std::tuple(job.submit, number.size(), number, id.size(), id);
  };
  return a.submit != b.submit ? a.submit < b.submit : key(a) < key(b);
}

}  // namespace

void add_jobs(const Records& records, const LogHints& hints, Log& log) {
  JobReader reader(records, hints, log);
  records.for_each([&reader](Values values, std::uint32_t line) { reader.add(values, line); });
  std::ranges::stable_sort(log.jobs, submitted_before);
}

}  // namespace dovetail::replay
