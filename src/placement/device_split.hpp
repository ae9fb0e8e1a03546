#pragma once

#include <vector>

#include "model/request.hpp"
#include "placement/inventory.hpp"

namespace dovetail {

/// The request with all that it says of devices moved into its footprint. Devices asked for the
/// whole job give one version for each node count worth trying, the fewest nodes first.
std::vector<Request> split_devices(const Request& request, const Inventory& inventory);

}  // namespace dovetail
