// Reads a job's options as sbatch does.
#pragma once

#include <stdexcept>
#include <string>

#include "explain/draft.hpp"

namespace dovetail::cli {

/// The command line is wrong, whatever the cluster.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct SbatchRequest {
  explain::Draft draft;
  /// -M.
  std::string cluster;
};

/// Options, and then perhaps a script. The words override the SBATCH_ variables, and those the
/// script's #SBATCH lines. Throws UsageError for the words, and std::runtime_error for the rest.
SbatchRequest read_sbatch_command(Names words);

/// Options alone, without the variables.
SbatchRequest read_sbatch_options(Names words);

/// The options that bear on the answer, in lines for --help.
std::string sbatch_options_help();

}  // namespace dovetail::cli
