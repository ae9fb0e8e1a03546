#include "facts/json_tree.hpp"

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <charconv>
#include <utility>

namespace dovetail {

// NOLINTBEGIN(readability-identifier-naming): RapidJSON names a handler's functions.
class JsonTree::Handler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Handler> {
 public:
  Handler(JsonTree& tree, std::string_view text, std::string_view long_list, const TakeItem& take)
      : values_(tree.values_),
        strings_(tree.strings_),
        bytes_(text.data(), text.size()),
        long_list_(long_list),
        take_(take) {}

  /// Left to itself, the compiler makes a call for each byte.
  [[gnu::flatten]] rapidjson::ParseResult parse() {
    constexpr unsigned kFlags = rapidjson::kParseIterativeFlag |
                                rapidjson::kParseValidateEncodingFlag |
                                rapidjson::kParseNumbersAsStringsFlag;
    rapidjson::EncodedInputStream<rapidjson::UTF8<>, rapidjson::MemoryStream> text(bytes_);
    return rapidjson::Reader().Parse<kFlags>(text, *this);
  }

  bool Null() { return add({}); }
  bool Bool(bool value) { return add({value}); }
  /// RapidJSON's own conversion is either inexact or unsafe on odd numbers.
  bool RawNumber(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    const char* end = text + length;
    std::int64_t whole = 0;
    const auto [rest, error] = std::from_chars(text, end, whole);
    if (rest == end && error == std::errc()) return add({whole});
    double real = 0;
    return std::from_chars(text, end, real).ec == std::errc() && add({real});
  }
  bool String(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    strings_.append(text, length);
    return add({std::string_view(strings_).substr(strings_.size() - length)});
  }
  bool StartObject() { return open(true); }
  bool StartArray() {
    if (open_.size() == 1 && values_.front().is_object() && !has_met_long_list_ &&
        std::get<std::string_view>(values_.back().value) == long_list_) {
      has_met_long_list_ = is_in_long_list_ = true;
      strings_before_ = strings_.size();
    }
    return open(false);
  }
  bool EndObject(rapidjson::SizeType size) { return close(size); }
  bool EndArray(rapidjson::SizeType size) {
    const bool is_long_list = open_.size() == 2 && std::exchange(is_in_long_list_, false);
    return close(is_long_list ? 0 : size);
  }

 private:
  bool add(const Json& json) {
    values_.push_back(json);
    return end_value();
  }
  bool open(bool is_object) {
    open_.push_back(values_.size());
    values_.push_back({Json::Container{is_object}});
    return true;
  }
  bool close(std::uint32_t size) {
    auto& container = std::get<Json::Container>(values_[open_.back()].value);
    container.size = size;
    container.inside = values_.size() - open_.back() - 1;
    open_.pop_back();
    return end_value();
  }
  bool end_value() {
    if (open_.size() == 2 && is_in_long_list_) hand_out();
    return true;
  }
  [[gnu::noinline]] void hand_out() {
    take_(values_[open_.back() + 1], bytes_.Tell());
    values_.resize(open_.back() + 1);
    strings_.resize(strings_before_);
  }

  std::vector<Json>& values_;
  std::string& strings_;
  rapidjson::MemoryStream bytes_;
  std::string_view long_list_;
  const TakeItem& take_;
  std::vector<std::size_t> open_;
  bool has_met_long_list_ = false;
  bool is_in_long_list_ = false;
  std::size_t strings_before_ = 0;
};
// NOLINTEND(readability-identifier-naming)

JsonTree::JsonTree(std::string_view text, std::string_view long_list, const TakeItem& take) {
  strings_.reserve(text.size());
  const rapidjson::ParseResult result = Handler(*this, text, long_list, take).parse();
  if (result.Code() == rapidjson::kParseErrorNumberTooBig ||
      result.Code() == rapidjson::kParseErrorTermination) {
    throw Error("has a number that is out of range");
  }
  if (result.IsError())
    throw Error("is not JSON, or is cut off, at byte " + std::to_string(result.Offset() + 1));
}

}  // namespace dovetail
