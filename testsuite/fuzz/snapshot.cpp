#include <stdexcept>
#include <string>

#include "facts/saved.hpp"
#include "fuzz.hpp"

using namespace dovetail;

void fuzz(std::string_view input) {
  std::string saved;
  try {
    saved = save_facts(load_facts(input, "input"));
  } catch (const std::runtime_error& error) {
    require(*error.what() != '\0');
    return;
  }
  require(save_facts(load_facts(saved, "saved")) == saved);
}
