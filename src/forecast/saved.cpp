#include "forecast/saved.hpp"

#include <algorithm>
#include <cmath>
#include <concepts>
#include <sstream>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "text/words.hpp"

namespace dovetail {
namespace {

constexpr std::int64_t kStateVersion = 1;

/// Errors are kept as whole numbers, in these parts of a spread and from this far below zero.
constexpr double kErrorParts = 1000;
constexpr double kLargestError = 1000;

class StateWriter {
 public:
  explicit StateWriter(std::string_view name) : text_(name) { line(kStateVersion); }

  void words(const auto&... values) { (add(values), ...); }
  void line(const auto&... values) {
    words(values...);
    text_ += '\n';
  }
  std::string finish() && { return std::move(text_) + "end\n"; }

 private:
  void add(const std::string& word) { text_.append(text_.ends_with('\n') ? "" : " ").append(word); }
  void add(std::integral auto number) { add(std::to_string(number)); }

  std::string text_;
};

class StateReader {
 public:
  StateReader(const std::string& text, std::string_view name) : words_(text) {
    if (word() != name) throw std::runtime_error("it is not a file of this kind");
    if (const auto version = number<std::int64_t>(); version != kStateVersion)
      throw std::runtime_error("it has version " + std::to_string(version));
  }

  std::string word() {
    std::string next;
    if (!(words_ >> next)) throw std::runtime_error("it ends too soon");
    return next;
  }

  /// None is negative, and none so large that a few could not be added.
  template <typename Number>
  Number number() {
    const std::string next = word();
    const std::optional<std::int64_t> value = text::whole_number(next);
    if (!value || *value > kNever || !std::in_range<Number>(*value))
      throw std::runtime_error(text::quote(next) + " stands where a number belongs");
    return static_cast<Number>(*value);
  }
  template <typename... Number>
  void read(Number&... values) {
    ((values = number<Number>()), ...);
  }
  /// A count, and then so many of something.
  void each(const auto& read_one) {
    for (auto left = number<std::size_t>(); left > 0; --left) read_one();
  }
  void finish() {
    if (word() != "end") throw std::runtime_error("it holds more than it should");
  }

 private:
  std::istringstream words_;
};

void write_fallback(StateWriter& out, const Fallback& fallback) {
  out.words(fallback.promised, fallback.start, fallback.parts.size());
  for (const Fallback::Part& part : fallback.parts) {
    out.words(part.end, part.layout.size());
    for (const Share& share : part.layout) {
      out.words(share.node, share.tasks, share.taken.cores, share.taken.memory_mb);
      for (const std::int32_t count : share.taken.devices) out.words(count);
    }
  }
  out.line();
}

Fallback read_fallback(StateReader& in) {
  Fallback fallback;
  in.read(fallback.promised, fallback.start);
  in.each([&] {
    Fallback::Part& part = fallback.parts.emplace_back();
    in.read(part.end);
    if (part.end <= fallback.start) throw std::runtime_error("a slot ends before it begins");
    in.each([&] {
      Share& share = part.layout.emplace_back();
      in.read(share.node, share.tasks, share.taken.cores, share.taken.memory_mb);
      for (std::int32_t& count : share.taken.devices) in.read(count);
    });
  });
  if (fallback.parts.empty()) throw std::runtime_error("a promise has no slot");
  return fallback;
}

}  // namespace

std::string saved_text(const Learning& learning) {
  StateWriter out("dovetail_run_times");
  const std::vector<PastRun> runs = learning.history.all();
  out.line(learning.learnt_until, runs.size());
  for (const auto& [job, ran] : runs) out.line(job.user, job.limit, job.cpus, ran);
  out.line(learning.errors.all().size());
  for (const double error : learning.errors.all())
    out.line(std::llround((std::clamp(error, -kLargestError, kLargestError) + kLargestError) *
                          kErrorParts));
  return std::move(out).finish();
}

void load_text(const std::string& text, Learning& learning) {
  StateReader in(text, "dovetail_run_times");
  in.read(learning.learnt_until);
  in.each([&] {
    PastRun run;
    in.read(run.job.user, run.job.limit, run.job.cpus, run.ran);
    learning.history.record(run);
  });
  in.each([&] { learning.errors.record(in.number<std::int32_t>() / kErrorParts - kLargestError); });
  in.finish();
}

std::string saved_text(const Promises& promises) {
  static_assert(kDeviceSlots == 6, "another number of slots makes another version of this file");
  StateWriter out("dovetail_promises");
  out.line(promises.broken, promises.nodes.size());
  // A node that has been deleted leaves a gap without a name.
  for (const std::string& name : promises.nodes) out.line("=" + name);
  out.line(promises.by_job.size());
  for (const auto& [id, fallbacks] : promises.by_job) {
    out.line(id, fallbacks.size());
    for (const Fallback& fallback : fallbacks) write_fallback(out, fallback);
  }
  return std::move(out).finish();
}

void load_text(const std::string& text, Promises& promises) {
  StateReader in(text, "dovetail_promises");
  in.read(promises.broken);
  in.each([&] { promises.nodes.push_back(in.word().substr(1)); });
  in.each([&] {
    const auto job = in.number<JobId>();
    in.each([&] { promises.by_job[job].push_back(read_fallback(in)); });
  });
  in.finish();
}

std::string saved_text(const Delays& delays) {
  StateWriter out("dovetail_delays");
  out.line(delays.noted_at, delays.by_job.size());
  for (const auto& [id, job] : delays.by_job) {
    out.line(id, job.booked_for, job.pushed_back, job.has_waited ? 1 : 0, job.copies, job.user,
             job.partition);
  }
  out.line(delays.overdue.size());
  for (const JobId id : delays.overdue) out.line(id);
  return std::move(out).finish();
}

void load_text(const std::string& text, Delays& delays) {
  StateReader in(text, "dovetail_delays");
  in.read(delays.noted_at);
  in.each([&] {
    Delays::OfJob& job = delays.by_job[in.number<JobId>()];
    in.read(job.booked_for, job.pushed_back);
    job.has_waited = in.number<int>() != 0;
    in.read(job.copies, job.user, job.partition);
  });
  in.each([&] { delays.overdue.insert(in.number<JobId>()); });
  in.finish();
}

}  // namespace dovetail
