// `sacct --json`, as a stream: the document of a busy month would not fit in memory as a tree.
#include <fmt/core.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <stdexcept>
#include <utility>

#include "replay/records.hpp"
#include "replay/table.hpp"

namespace dovetail::replay {
namespace {

/// Where a job has each value, and what `sacct -P` calls it.
constexpr std::array<std::pair<std::string_view, std::string_view>, 18> kJobFields = {{
    {"/job_id", "JobID"},
    {"/user", "User"},
    {"/account", "Account"},
    {"/partition", "Partition"},
    {"/qos", "QOS"},
    {"/reservation/name", "Reservation"},
    {"/constraints", "Constraints"},
    {"/state/current", "State"},
    {"/time/submission", "Submit"},
    {"/time/eligible", "Eligible"},
    {"/time/start", "Start"},
    {"/time/end", "End"},
    {"/time/elapsed", "ElapsedRaw"},
    {"/time/limit", "TimelimitRaw"},
    {"/allocation_nodes", "AllocNodes"},
    {"/tres/allocated", "AllocTRES"},
    {"/tres/requested", "ReqTRES"},
    {"/required/CPUs", "ReqCPUS"},
}};

/// The file as RapidJSON wants it.
class Stream {
 public:
  using Ch = char;

  explicit Stream(TextFile& file) : file_(&file), block_(file.take_block()) {}

  [[nodiscard]] char Peek() const { return block_.empty() ? '\0' : block_.front(); }
  char Take() {
    const char next = Peek();
    if (next == '\n') ++line;
    if (++since_key > kLongestValue) {
      throw std::runtime_error(fmt::format("line {}: a value is longer than the limit of {} MiB",
                                           line, kLongestValue >> 20U));
    }
    block_ = block_.size() > 1 ? block_.substr(1) : file_->take_block();
    return next;
  }
  static std::size_t Tell() { return 0; }
  // Only for parsing in place.
  static char* PutBegin() { return nullptr; }
  static void Put(char /*unused*/) {}
  static std::size_t PutEnd(char* /*unused*/) { return 0; }

  std::uint32_t line = 1;
  std::size_t since_key = 0;

 private:
  static constexpr std::size_t kLongestValue = std::size_t{32} << 20U;

  TextFile* file_;
  std::string_view block_;
};

/// Keeps the path to each value, in which arrays leave no trace. A later release wraps some numbers
/// in objects and some words in arrays.
class Handler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Handler> {
 public:
  Handler(Stream& stream, Records& records) : stream_(&stream), records_(&records) {}

  bool StartObject() {
    if (path_ == kJobs) {
      cells_.assign(kJobFields.size(), "");
      line_ = stream_->line;
    }
    objects_.push_back(path_.size());
    return objects_.size() < kDeepest;
  }
  bool Key(const char* name, std::size_t size, bool /*copy*/) {
    stream_->since_key = 0;
    path_.resize(objects_.back());
    path_.append("/").append(name, size);
    has_jobs = has_jobs || path_ == kJobs;
    return true;
  }
  bool EndObject(std::size_t /*members*/) {
    path_.resize(objects_.back());
    objects_.pop_back();
    if (path_ == kJobs) {
      // No limit of its own is null, zero or not set, by the release.
      if (std::string& limit = *cell("/jobs/time/limit"); limit.empty()) limit = "UNLIMITED";
      records_->add(cells_, line_);
    } else if (std::string* list = cell(path_); list != nullptr && !type_.empty()) {
      *list += fmt::format("{}{}{}={},", type_, name_.empty() ? "" : "/", name_, count_);
      type_ = name_ = count_ = "";
    }
    return true;
  }
  bool StartArray() { return ++arrays_ < kDeepest; }
  bool EndArray(std::size_t /*elements*/) { return arrays_-- > 0; }
  bool String(const char* text, std::size_t size, bool /*copy*/) {
    const std::string_view value(text, size);
    const std::string_view parent = std::string_view(path_).substr(0, path_.rfind('/'));
    const std::string_view key = std::string_view(path_).substr(parent.size());
    if (parent == "/jobs/tres/allocated" || parent == "/jobs/tres/requested") {
      if (key == "/type") type_ = value;
      if (key == "/name") name_ = value;
      if (key == "/count") count_ = value;
    } else if (std::string* own = cell(key == "/number" ? parent : path_)) {
      // Slurm writes zero for a time that has not come.
      if (own->empty() && value != "0") *own = value;
    }
    return true;
  }

  bool has_jobs = false;

 private:
  static constexpr std::string_view kJobs = "/jobs";
  static constexpr std::size_t kDeepest = 64;

  std::string* cell(std::string_view path) {
    if (!path.starts_with(kJobs) || cells_.empty()) return nullptr;
    const auto* field = std::ranges::find(kJobFields, path.substr(kJobs.size()),
                                          &decltype(kJobFields)::value_type::first);
    return field != kJobFields.end() ? &cells_[static_cast<std::size_t>(field - kJobFields.begin())]
                                     : nullptr;
  }

  Stream* stream_;
  Records* records_;
  std::string path_;
  /// How long the path was at the start of each open object.
  std::vector<std::size_t> objects_;
  std::size_t arrays_ = 0;
  Cells cells_;
  std::uint32_t line_ = 0;
  /// Of the TRES that is being read.
  std::string type_;
  std::string name_;
  std::string count_;
};

}  // namespace

Records read_sacct_json(TextFile& file, Log& log) {
  Cells headings;
  for (const auto& [path, heading] : kJobFields) headings.emplace_back(heading);
  Records records(known_columns(headings));
  Stream stream(file);
  Handler handler(stream, records);
  const rapidjson::ParseResult result =
      rapidjson::Reader().Parse<rapidjson::kParseNumbersAsStringsFlag>(stream, handler);
  if (result.IsError() && handler.has_jobs && stream.Peek() == '\0') {
    remark(log.notes, "the JSON ends too early, so later jobs are missing", stream.line);
  } else if (result.IsError()) {
    throw std::runtime_error(fmt::format("line {}: this is not the JSON of sacct --json: {}",
                                         stream.line, rapidjson::GetParseError_En(result.Code())));
  } else if (!handler.has_jobs) {
    throw std::runtime_error("this JSON has no list of \"jobs\", as that of sacct --json has");
  }
  return records;
}

}  // namespace dovetail::replay
