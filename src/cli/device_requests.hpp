#pragma once

#include <algorithm>
#include <vector>

#include "model/submission.hpp"
#include "text/slurm_text.hpp"

namespace dovetail::cli {

/// Several options may name one kind of device. They share a request, which the first one adds.
inline DeviceRequest& request_for(const DeviceCount& device, std::vector<DeviceRequest>& requests) {
  const auto found = std::ranges::find_if(requests, [&](const DeviceRequest& each) {
    return each.name == device.name && each.type == device.type;
  });
  return found != requests.end() ? *found
                                 : requests.emplace_back(DeviceRequest{device.name, device.type});
}

}  // namespace dovetail::cli
