// All numbers are big-endian and 8 bytes long. After Slurm's two times and a tag with the version:
//
//   version 1   a count, and so many checkpoints
//   version 2   a count, a checksum, and at least so many entries, each with a kind and a checksum
#include "priority/journal.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <iterator>

namespace dovetail::priority {
namespace {

constexpr std::string_view kVersion1 = "dovetail journal 1\n";
constexpr std::string_view kVersion2 = "dovetail journal 2\n";
constexpr std::size_t kNumberBytes = 8;

// FNV-1a.
std::uint64_t checksum(std::string_view bytes) {
  std::uint64_t sum = 0xcbf29ce484222325;
  for (const char byte : bytes) sum = (sum ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return sum;
}

template <typename... Numbers>
void put(std::string& bytes, Numbers... numbers) {
  for (const std::uint64_t number : {static_cast<std::uint64_t>(numbers)...}) {
    for (std::size_t i = kNumberBytes; i-- > 0;) bytes += static_cast<char>(number >> (8 * i));
  }
}

// Takes numbers from the front of a text. Once that fails, it gives zeros.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes), unchecked_(bytes) {}

  std::uint64_t bits() {
    std::uint64_t value = 0;
    for (const char byte : take(kNumberBytes))
      value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  }

  Seconds number() {
    constexpr std::uint64_t kImplausible = std::uint64_t{1} << 40;  // keeps sums from overflowing
    const std::uint64_t value = bits();
    good_ = good_ && value < kImplausible;
    return good_ ? static_cast<Seconds>(value) : 0;
  }

  std::uint32_t id() { return static_cast<std::uint32_t>(number()); }

  std::string_view take(std::size_t count) {
    good_ = good_ && count <= rest_.size();
    if (!good_) return {};
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  // Reads the checksum of all since the last one.
  bool verify() {
    const std::uint64_t sum = checksum(unchecked_.substr(0, unchecked_.size() - rest_.size()));
    good_ = bits() == sum && good_;
    unchecked_ = rest_;
    return good_;
  }

  bool good() const { return good_; }
  bool done() const { return rest_.empty(); }

 private:
  std::string_view rest_;
  std::string_view unchecked_;
  bool good_ = true;
};

void put_fields(std::string& bytes, const Checkpoint& pass) {
  put(bytes, pass.last_pass, pass.last_reset, pass.after_save, pass.receipts.size());
  for (const auto& [run, seconds] : pass.receipts) put(bytes, run.first, run.second, seconds);
}

Checkpoint read_checkpoint(Reader& reader) {
  Checkpoint pass{
      .last_pass = reader.number(), .last_reset = reader.number(), .after_save = reader.number()};
  for (Seconds left = reader.number(); left > 0 && reader.good(); --left) {
    const RunId run{reader.id(), reader.number()};
    pass.receipts[run] = reader.number();
  }
  return pass;
}

void put_fields(std::string& bytes, const Settlement& part) {
  const Run& run = part.run;
  const Tariff& tariff = part.tariff;
  put(bytes, part.job, run.start, run.last_switch, run.ran_before_suspension, run.suspended,
      part.until, part.ended, tariff.association, tariff.qos, tariff.partition_qos,
      std::bit_cast<std::uint64_t>(tariff.billed),
      std::bit_cast<std::uint64_t>(tariff.usage_factor), part.after_save, tariff.resources.size());
  for (const auto& [id, count] : tariff.resources) put(bytes, id, count);
}

Settlement read_settlement(Reader& reader) {
  Settlement part{
      .job = reader.id(),
      .run = {reader.number(), reader.number(), static_cast<Seconds>(reader.bits()),
              reader.number() != 0},
      .until = reader.number(),
      .ended = reader.number() != 0,
      .tariff = {reader.id(), reader.id(), reader.id(), std::bit_cast<double>(reader.bits()),
                 std::bit_cast<double>(reader.bits())},
      .after_save = reader.number()};
  for (Seconds left = reader.number(); left > 0 && reader.good(); --left) {
    const std::uint32_t id = reader.id();
    part.tariff.resources.emplace_back(id, reader.bits());
  }
  return part;
}

bool is_checkpoint(const Entry& entry) { return std::holds_alternative<Checkpoint>(entry); }

std::int64_t after_save(const Entry& entry) {
  return std::visit([](const auto& each) { return each.after_save; }, entry);
}

const Checkpoint& last_checkpoint(const Journal& journal) {
  return std::get<Checkpoint>(*std::find_if(journal.rbegin(), journal.rend(), is_checkpoint));
}

// Version 1 has no checksums, so no part of a damaged file can be trusted.
Recovered read_version_1(Reader& reader, const Checkpoint& latest) {
  Journal journal;
  for (Seconds left = reader.number(); left > 0 && reader.good(); --left) {
    journal.emplace_back(read_checkpoint(reader));
  }
  const bool intact = reader.good() && reader.done() && !journal.empty() &&
                      last_checkpoint(journal).last_pass == latest.last_pass &&
                      last_checkpoint(journal).last_reset == latest.last_reset;
  return intact ? Recovered{journal} : Recovered{.damaged = true};
}

Recovered read_version_2(Reader& reader) {
  const Seconds written = reader.number();
  Journal journal;
  for (reader.verify(); reader.good() && !reader.done();) {
    Entry entry = reader.number() == 0 ? Entry(read_checkpoint(reader)) : read_settlement(reader);
    if (reader.verify()) journal.push_back(std::move(entry));
  }
  if (journal.empty() || !is_checkpoint(journal.front())) return {.damaged = true};
  const bool damaged = !reader.good() || std::ssize(journal) < written;
  return {std::move(journal), damaged};
}

Recovered decode(std::string_view bytes) {
  Reader reader(bytes);
  const Checkpoint latest{.last_pass = reader.number(), .last_reset = reader.number()};
  if (reader.good() && reader.done() && latest.last_pass != 0) return {{latest}};
  const std::string_view version = reader.take(kVersion2.size());
  if (version == kVersion1) return read_version_1(reader, latest);
  return version == kVersion2 ? read_version_2(reader) : Recovered{.damaged = true};
}

}  // namespace

void record(Journal& journal, Entry entry) {
  if (is_checkpoint(entry)) rewind(journal, after_save(entry));
  journal.push_back(std::move(entry));
}

void rewind(Journal& journal, std::int64_t save) {
  const auto saved = std::find_if(journal.rbegin(), journal.rend(), [&](const Entry& entry) {
    return is_checkpoint(entry) && after_save(entry) != save;
  });
  if (saved != journal.rend()) journal.erase(journal.begin(), std::prev(saved.base()));
  if (journal.empty()) return;
  journal.erase(std::remove_if(journal.begin() + 1, journal.end(), is_checkpoint), journal.end());
}

std::string encode(const Journal& journal) {
  std::string bytes;
  put(bytes, last_checkpoint(journal).last_pass, last_checkpoint(journal).last_reset);
  bytes += kVersion2;
  put(bytes, journal.size());
  put(bytes, checksum(bytes));
  for (const Entry& entry : journal) bytes += encode_entry(entry);
  return bytes;
}

std::string encode_entry(const Entry& entry) {
  std::string bytes;
  put(bytes, entry.index());
  std::visit([&](const auto& each) { put_fields(bytes, each); }, entry);
  put(bytes, checksum(bytes));
  return bytes;
}

Recovered recover(std::string_view bytes, std::int64_t save) {
  Recovered found = decode(bytes);
  // What is missing may be in the saved usage, unless it follows an entry that is not.
  if (found.damaged && (found.journal.size() < 2 || after_save(found.journal.back()) != save)) {
    found.journal = {Checkpoint{}};
  }
  rewind(found.journal, save);
  return found;
}

std::optional<Seconds> usage_saved_at(std::string_view bytes) {
  Reader reader(bytes);
  reader.take(sizeof(std::uint16_t));  // the protocol version
  const Seconds saved_at = reader.number();
  return reader.good() ? std::optional(saved_at) : std::nullopt;
}

}  // namespace dovetail::priority
