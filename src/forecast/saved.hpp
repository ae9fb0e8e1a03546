// The files in which the controller keeps what it knows beyond Slurm's own state. Each is text: a
// name and a version, numbers, and the word "end". The loaders throw std::runtime_error.
#pragma once

#include <string>

#include "forecast/forecast.hpp"
#include "plan/delays.hpp"
#include "plan/promises.hpp"

namespace dovetail {

std::string saved_text(const Learning& learning);
std::string saved_text(const Promises& promises);
std::string saved_text(const Delays& delays);

void load_text(const std::string& text, Learning& learning);
void load_text(const std::string& text, Promises& promises);
void load_text(const std::string& text, Delays& delays);

}  // namespace dovetail
