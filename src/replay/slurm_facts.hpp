// Copies slurm.conf into facts, as the other two readers copy what slurmctld has made of it.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "config/slurm_conf.hpp"
#include "facts/facts.hpp"
#include "replay/text_file.hpp"

namespace dovetail::replay {

/// Its configuration, nodes, partitions and licences. Facts::gaps says what it sets that a replay
/// leaves out. Throws ConfigError.
Facts facts_from(const SlurmConf& conf);

/// Reads a topology.conf of switches. Throws ConfigError.
void read_switches(std::string_view contents, const std::string& file, bool optional,
                   std::vector<NodeFacts>& nodes);

/// Reads `sacctmgr -P show reservation format=Name,TimeStart,TimeEnd,NodeNames`. Throws
/// std::runtime_error with the line and the cause.
std::vector<ReservationFacts> read_reservations(TextFile file, const std::string& zone,
                                                const std::vector<NodeFacts>& nodes);

/// A replay requeues every job that is preempted, whatever the mode.
PreemptMode preempt_mode_in(std::string_view words);

/// A value such as PriorityMaxAge=7-0. Throws ConfigError.
Seconds duration_in(const SlurmOptions& options, std::string_view key, Seconds if_absent);

/// A value such as TRESBillingWeights="CPU=1,Mem=0.25G", by names in lower case. The weight of
/// memory comes out for a megabyte. Throws ConfigError.
std::map<std::string, double> weights_in(const SlurmOptions& options, std::string_view key);

/// Whether a value such as "CR_Core,CR_LLN" has the word.
bool has_word(const SlurmOptions& options, std::string_view key, std::string_view word);

}  // namespace dovetail::replay
