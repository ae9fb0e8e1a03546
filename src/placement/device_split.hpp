// Devices that are asked for a whole job, as with --gpus=N, and how they are split over its nodes.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/request.hpp"
#include "placement/inventory.hpp"
#include "placement/offer.hpp"
#include "placement/shape.hpp"

namespace dovetail {

/// The request with all that it says of devices moved into its footprint. Devices asked for the
/// whole job give one version in equal parts for each node count worth trying, the fewest first.
std::vector<Request> split_devices(const Request& request, const Inventory& inventory);

/// The shape that splits them in any parts. Nothing unless the job asks for one kind in this way,
/// and may take several nodes.
std::optional<Shape> in_any_parts(const Request& request);

/// Few of the offers that hold such a shape's devices and its tasks too, all marked as required.
std::optional<std::vector<Offer>> nodes_for_tasks_too(const Shape& shape,
                                                      std::span<const Node> nodes,
                                                      std::span<const Offer> offers);

/// Turns a layout of such a shape's devices into one of the job's tasks, which follow the devices
/// as far as there is room. Nothing if the nodes cannot hold them. `offers` are beside the layout.
std::optional<Layout> with_tasks(const Shape& shape, std::span<const Node> nodes,
                                 std::span<const Offer> offers, Layout layout);

}  // namespace dovetail
