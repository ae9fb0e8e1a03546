#include "priority/journal.hpp"

#include <utility>

namespace dovetail::priority {
namespace {

// Slurm saves usage every five minutes, and passes are at least a minute apart.
constexpr std::size_t kCheckpointsKept = 8;

constexpr std::string_view kTag = "dovetail journal 1\n";
constexpr std::size_t kNumberBytes = 8;

void put(std::string& bytes, Seconds number) {
  for (std::size_t i = kNumberBytes; i-- > 0;) bytes += static_cast<char>(number >> (8 * i));
}

// Takes big-endian numbers from the front of a text. Once that fails, it gives zeros.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  Seconds number() {
    constexpr std::uint64_t kImplausible = std::uint64_t{1} << 40;  // keeps sums from overflowing
    std::uint64_t value = 0;
    for (const char byte : take(kNumberBytes))
      value = value << 8 | static_cast<unsigned char>(byte);
    good_ = good_ && value < kImplausible;
    return good_ ? static_cast<Seconds>(value) : 0;
  }

  std::string_view take(std::size_t count) {
    good_ = good_ && count <= rest_.size();
    if (!good_) return {};
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  bool good() const { return good_; }

 private:
  std::string_view rest_;
  bool good_ = true;
};

void put(std::string& bytes, const Checkpoint& checkpoint) {
  put(bytes, checkpoint.last_pass);
  put(bytes, checkpoint.last_reset);
  put(bytes, checkpoint.after_save);
  put(bytes, std::ssize(checkpoint.receipts));
  for (const auto& [job, receipt] : checkpoint.receipts) {
    put(bytes, job);
    put(bytes, receipt.start);
    put(bytes, receipt.seconds_charged);
  }
}

Checkpoint read_checkpoint(Reader& reader) {
  Checkpoint checkpoint{
      .last_pass = reader.number(), .last_reset = reader.number(), .after_save = reader.number()};
  for (Seconds left = reader.number(); left > 0 && reader.good(); --left) {
    const auto job = static_cast<std::uint32_t>(reader.number());
    checkpoint.receipts[job] = {.start = reader.number(), .seconds_charged = reader.number()};
  }
  return checkpoint;
}

}  // namespace

void record(Journal& journal, Checkpoint checkpoint) {
  journal.push_back(std::move(checkpoint));
  if (journal.size() > kCheckpointsKept) journal.erase(journal.begin());
}

void rewind(Journal& journal, std::int64_t save) {
  while (journal.size() > 1 && journal.back().after_save == save) journal.pop_back();
}

std::string encode(std::span<const Checkpoint> journal) {
  std::string bytes;
  put(bytes, journal.empty() ? 0 : journal.back().last_pass);
  put(bytes, journal.empty() ? 0 : journal.back().last_reset);
  bytes += kTag;
  put(bytes, std::ssize(journal));
  for (const Checkpoint& checkpoint : journal) put(bytes, checkpoint);
  return bytes;
}

std::optional<Journal> decode(std::string_view bytes) {
  Reader reader(bytes);
  const Checkpoint latest{.last_pass = reader.number(), .last_reset = reader.number()};
  if (!reader.good()) return std::nullopt;
  Journal journal;
  if (reader.take(kTag.size()) == kTag) {
    for (Seconds left = reader.number(); left > 0 && reader.good(); --left) {
      record(journal, read_checkpoint(reader));
    }
  }
  const bool intact = reader.good() && !journal.empty() &&
                      journal.back().last_pass == latest.last_pass &&
                      journal.back().last_reset == latest.last_reset;
  return intact ? journal : Journal{latest};
}

std::optional<Seconds> usage_saved_at(std::string_view bytes) {
  Reader reader(bytes);
  reader.take(sizeof(std::uint16_t));  // the protocol version
  const Seconds saved_at = reader.number();
  return reader.good() ? std::optional(saved_at) : std::nullopt;
}

}  // namespace dovetail::priority
