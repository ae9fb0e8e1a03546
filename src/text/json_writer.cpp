#include "text/json_writer.hpp"

#include <rapidjson/prettywriter.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <array>
#include <cmath>
#include <cstddef>

namespace dovetail::text {
namespace {

/// Names come from users and need not be UTF-8. RapidJSON would give up on them, and read past
/// the end of one that is cut off.
struct LenientUtf8 : rapidjson::UTF8<> {
  // NOLINTNEXTLINE(readability-identifier-naming): RapidJSON names it.
  static bool Decode(auto& input, unsigned* code) {
    constexpr unsigned kReplacement = 0xFFFD;
    if (static_cast<unsigned char>(input.Peek()) < 0x80)
      return rapidjson::ASCII<>::Decode(input, code);
    std::array<char, 4> bytes{};
    auto ahead = input;
    for (char& byte : bytes) byte = ahead.Peek() == '\0' ? '\0' : ahead.Take();
    rapidjson::StringStream sequence(bytes.data());
    const bool valid = rapidjson::UTF8<>::Decode(sequence, code);
    if (!valid) *code = kReplacement;
    for (std::size_t taken = valid ? sequence.Tell() : 1; taken > 0; --taken) input.Take();
    return true;
  }
};

}  // namespace

struct JsonWriter::Output {
  void write(const auto& step) { is_indented ? step(indented) : step(plain); }

  bool is_indented = false;
  std::ostream* out = nullptr;
  rapidjson::StringBuffer stream;
  rapidjson::Writer<rapidjson::StringBuffer, LenientUtf8, rapidjson::ASCII<>> plain{stream};
  rapidjson::PrettyWriter<rapidjson::StringBuffer, LenientUtf8, rapidjson::ASCII<>> indented{
      stream};
  /// Decode() needs a zero after the string.
  std::string terminated;
};

JsonWriter::JsonWriter(unsigned indent, std::ostream* out) : output_(std::make_unique<Output>()) {
  output_->out = out;
  output_->is_indented = indent > 0;
  output_->indented.SetIndent(' ', indent);
}

JsonWriter::~JsonWriter() = default;

void JsonWriter::key(std::string_view name) { string(name); }

void JsonWriter::null() {
  output_->write([](auto& writer) { writer.Null(); });
}

void JsonWriter::truth(bool item) {
  output_->write([&](auto& writer) { writer.Bool(item); });
}

void JsonWriter::integer(std::int64_t item) {
  output_->write([&](auto& writer) { writer.Int64(item); });
}

void JsonWriter::real(double item) {
  output_->write([&](auto& writer) { std::isfinite(item) ? writer.Double(item) : writer.Null(); });
}

/// Left to itself, the compiler makes a call for each byte.
[[gnu::flatten]] void JsonWriter::string(std::string_view item) {
  const std::string& text = output_->terminated.assign(item);
  output_->write([&](auto& writer) {
    writer.String(text.c_str(), static_cast<rapidjson::SizeType>(text.size()));
  });
}

void JsonWriter::begin_array() {
  output_->write([](auto& writer) { writer.StartArray(); });
}

void JsonWriter::end_array() {
  output_->write([](auto& writer) { writer.EndArray(); });
}

void JsonWriter::begin_object() {
  output_->write([](auto& writer) { writer.StartObject(); });
}

void JsonWriter::end_object() {
  output_->write([](auto& writer) { writer.EndObject(); });
  constexpr std::size_t kPart = 65536;
  rapidjson::StringBuffer& held = output_->stream;
  if (output_->out == nullptr || held.GetSize() < kPart) return;
  *output_->out << std::string_view(held.GetString(), held.GetSize());
  held.Clear();
}

std::string JsonWriter::finish() {
  output_->stream.Put('\n');
  return {output_->stream.GetString(), output_->stream.GetSize()};
}

}  // namespace dovetail::text
