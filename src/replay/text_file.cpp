#include "replay/text_file.hpp"

#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace dovetail::replay {

TextFile TextFile::open(const std::string& path) {
  gzFile file = path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rb");
  if (file == nullptr) throw std::system_error(errno, std::generic_category());
  TextFile result;
  result.file_.reset(file, gzclose);
  return result;
}

TextFile TextFile::of(std::string_view text) {
  TextFile result;
  result.append(text);
  return result;
}

void TextFile::append(std::string_view bytes) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (bytes_ == 0 && bytes.starts_with(kByteOrderMark)) bytes.remove_prefix(kByteOrderMark.size());
  if ((bytes_ += bytes.size()) > kLargest) {
    throw std::runtime_error(fmt::format("it is larger than the limit of {} GiB", kLargest >> 30U));
  }
  const std::size_t first = buffer_.size();
  while (!bytes.empty()) {
    if (after_return_ && bytes.starts_with('\n')) bytes.remove_prefix(1);
    const std::size_t end = bytes.find('\r');
    after_return_ = end != std::string_view::npos;
    buffer_.append(bytes.substr(0, end)).append(after_return_ ? "\n" : "");
    bytes.remove_prefix(after_return_ ? end + 1 : bytes.size());
  }
  if (const std::size_t nul = buffer_.find('\0', first); nul != std::string::npos) {
    throw std::runtime_error(fmt::format(
        "line {} holds a NUL byte, so this is not text in UTF-8. Unpack an archive other than "
        "gzip, and save a spreadsheet or a file in UTF-16 as \"CSV UTF-8\"",
        line_ + 1 + std::count(buffer_.data() + taken_, buffer_.data() + nul, '\n')));
  }
}

void TextFile::fill() {
  buffer_.erase(0, taken_);
  taken_ = 0;
  std::array<char, 1U << 16U> block{};
  while (file_ && buffer_.size() < kLongestLine) {
    const int size = gzread(file_.get(), block.data(), block.size());
    if (size > 0) {
      append({block.data(), static_cast<std::size_t>(size)});
      continue;
    }
    int status = Z_OK;
    gzerror(file_.get(), &status);
    if (status == Z_ERRNO) throw std::system_error(errno, std::generic_category());
    cut_off_ = status == Z_BUF_ERROR;
    if (status != Z_OK && !cut_off_) throw std::runtime_error("the gzip data is damaged");
    file_.reset();
  }
}

std::string_view TextFile::peek() {
  if (file_) fill();
  return std::string_view(buffer_).substr(taken_, kLongestLine);
}

std::string_view TextFile::take_block() {
  const std::string_view block = peek();
  taken_ += block.size();
  line_ += static_cast<std::uint32_t>(std::ranges::count(block, '\n'));
  return block;
}

std::optional<std::string_view> TextFile::take_line() {
  std::string_view rest = std::string_view(buffer_).substr(taken_, kLongestLine);
  std::size_t end = rest.find('\n');
  if (end == std::string_view::npos) end = (rest = peek()).find('\n');
  if (rest.empty()) return std::nullopt;
  ++line_;
  unfinished_ = end == std::string_view::npos;
  if (unfinished_ && rest.size() == kLongestLine) {
    throw std::runtime_error(
        fmt::format("line {} is longer than the limit of {} MiB", line_, kLongestLine >> 20U));
  }
  taken_ += unfinished_ ? rest.size() : end + 1;
  return rest.substr(0, end);
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

}  // namespace dovetail::replay
