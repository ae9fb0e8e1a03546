// The keys of dovetail.conf. Each apply() sets what one field says, or throws ConfigError.
#pragma once

#include "config/lines.hpp"
#include "config/settings.hpp"

namespace dovetail::config {

struct PartitionLine {
  PlacementRules rules;
  bool coschedules = false;
};

struct NodeLine {
  const Field* topology = nullptr;
};

void apply(const Field& field, Settings& settings);
void apply(const Field& field, PlacementRules& rules);
void apply(const Field& field, PartitionLine& line);
void apply(const Field& field, NodeLine& line);
void apply(const Field& field, ServiceClass& service_class);
void apply(const Field& field, SoftLimit& limit);

}  // namespace dovetail::config
