// Sources: src/config/text.cpp src/live/saved.cpp
#include <stdexcept>
#include <string>

#include "fuzz.hpp"
#include "live/saved.hpp"

using namespace dovetail::live;

void fuzz(std::string_view input) {
  std::string saved;
  try {
    saved = save_recording(load_recording(input, "input"));
  } catch (const std::runtime_error& error) {
    require(*error.what() != '\0');
    return;
  }
  require(save_recording(load_recording(saved, "saved")) == saved);
}
