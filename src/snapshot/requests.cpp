#include "snapshot/requests.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "placement/footprint.hpp"
#include "text/constraint_parts.hpp"
#include "text/slurm_text.hpp"

namespace dovetail {
namespace {

const std::string& features_of(const Application& application) {
  return application.choice.preferred ? application.job.preferred_features
                                      : application.job.features;
}

void bound_node_counts(const Terms& terms, std::int64_t cluster_nodes, Submission& job) {
  const QosFacts* qos = terms.qos;
  if (qos == nullptr || !qos->overrides_min_nodes)
    job.min_nodes = std::max(job.min_nodes, terms.partition->min_nodes);
  const bool overridden = qos != nullptr && qos->overrides_max_nodes && job.max_nodes < kUnlimited;
  const std::int64_t most =
      std::min(terms.most_nodes, overridden ? kUnlimited : terms.partition->max_nodes);
  // A bound that no job can reach must not read as a range of nodes.
  if (most < cluster_nodes) job.max_nodes = std::min(job.max_nodes, most);
}

/// A job gets as many nodes as its features' counts add up to, whatever -N says.
void apply_feature_counts(std::string_view features, Submission& job) {
  const std::optional<ConstraintParts> parts = constraint_parts(features);
  job.beyond_model |= !parts;
  if (!parts || parts->counts.empty()) return;
  std::int64_t nodes = 0;
  for (const ConstraintParts::Count& count : parts->counts) nodes += count.nodes;
  job.min_nodes = std::max(job.min_nodes, nodes);
  job.max_nodes = std::max(job.max_nodes, nodes);
}

void size_in_partition(const Application& application, Submission& job) {
  const Choice& choice = application.choice;
  const PartitionFacts& partition = *application.terms.partition;
  const Names& named = application.job.partitions;
  Memory memory{job.memory_mb, job.memory_is_per_cpu};
  if (choice.cpus_per_task > 0) {
    job.cpus_per_task = choice.cpus_per_task;
    job.min_cpus = choice.min_cpus;
    job.min_cpus_per_node = choice.min_cpus_per_node;
    memory = choice.memory;
  } else if (!job.memory_given && (named.size() != 1 || named.front() != partition.name)) {
    // Slurm reports the default memory of one partition only.
    memory = partition.default_memory;
  }
  job.memory_mb = memory.mb;
  job.memory_is_per_cpu = memory.per_cpu;
}

void apply_gpu_defaults(const Application& application, Submission& job) {
  const PartitionFacts& partition = *application.terms.partition;
  const bool has_cpus = application.job.cpus_given || application.job.geometry.cpus_per_task > 1;
  for (DeviceRequest& device : job.devices) {
    if (device.name != "gpu") continue;
    if (device.cpus_each == 0 && !has_cpus) device.cpus_each = saturated(partition.cpus_per_gpu);
    if (device.memory_each_mb == 0) device.memory_each_mb = partition.memory_per_gpu_mb;
  }
}

bool chooses_among_named_nodes(const JobFacts& job, const ConfigFacts& config) {
  return config.chooses_among_named_nodes &&
         std::ssize(job.required_nodes) > job.geometry.min_nodes;
}

/// Slurm accepts a job that could run under any one of them.
bool has_other_choices(const Application& application) {
  return application.job.partitions.size() > 1 || application.job.reservations.size() > 1 ||
         application.choice.preferred || application.choice.magnetic;
}

void keep_to(const NodeSet& nodes, Request& request) {
  if (request.node_choices.empty()) request.node_choices.push_back(nodes);
  for (NodeSet& choice : request.node_choices) {
    std::erase_if(choice, [&](NodeIndex node) { return !contains(nodes, node); });
  }
}

/// The least of the sizes that meets the need, and so rules out the same nodes.
std::int64_t rounded_up(std::int64_t need, const std::set<std::int64_t>& sizes) {
  const auto enough = sizes.lower_bound(need);
  return enough != sizes.end() ? *enough : std::numeric_limits<std::int64_t>::max();
}

}  // namespace

RequestBuilder::RequestBuilder(const Site& site, const DeviceCatalog& catalog, Snapshot& snapshot)
    : site_(site), catalog_(catalog), node_sets_(snapshot.node_sets) {
  for (const PartitionFacts& partition : site.facts.partitions) {
    std::int32_t& most = most_threads_per_core_.emplace_back(1);
    for (const NodeIndex node : partition.nodes)
      most = std::max(most, site.facts.nodes[node].threads_per_core);
  }
  for (const NodeFacts& node : site.facts.nodes) {
    sizes_.cpus.insert(std::int64_t{node.cores} * node.threads_per_core);
    sizes_.memory_mb.insert(node.memory_mb);
    sizes_.tmp_disk_mb.insert(node.tmp_disk_mb);
  }
  for (std::uint32_t position = 0; position < site.facts.reservations.size(); ++position) {
    const ReservationFacts& reservation = site.facts.reservations[position];
    if (reservation.floats && reservation.cores.empty()) floating_.push_back(position);
  }
}

Submission RequestBuilder::submission_of(const Application& application) const {
  const ConfigFacts& config = site_.facts.config;
  const Terms& terms = application.terms;
  const PartitionFacts& partition = *terms.partition;
  Submission job = application.job.geometry;
  bound_node_counts(terms, std::ssize(site_.facts.nodes), job);
  apply_feature_counts(features_of(application), job);
  size_in_partition(application, job);
  apply_gpu_defaults(application, job);
  if (config.one_task_per_core && job.tasks_per_core == 0) job.tasks_per_core = 1;
  job.most_threads_per_core = most_threads_per_core_[site_.position_of(partition)];
  job.exclusive |= partition.exclusive;
  job.beyond_model |= application.choice.beyond_model;
  // A partition's SelectTypeParameters count only on a cluster of cores or sockets.
  const bool may_differ = config.grain == Grain::core || config.grain == Grain::socket;
  job.grain = may_differ ? partition.grain : config.grain;
  job.books_memory =
      may_differ && partition.selects_differently ? partition.books_memory : config.books_memory;
  if (!terms.limits.empty()) {
    job.max_cpus_per_node = terms.limit(&JobLimits::per_node, "cpu");
    job.max_memory_per_node_mb = terms.limit(&JobLimits::per_node, "mem");
  }
  if (partition.limits_cpus()) job.cpu_quota = cpu_quota_kind(partition.name);
  job.block_sizes = partition.block_sizes;
  return job;
}

RequestBuilder::Filter RequestBuilder::filter_of(const Application& application,
                                                 const Submission& job,
                                                 const Translation& translation) const {
  Filter filter{.partition = application.terms.partition,
                .reservation = application.reservation,
                .features = features_of(application),
                .tmp_disk_mb = application.job.tmp_disk_mb,
                .threads_per_core = job.threads_per_core > 1 ? job.threads_per_core : 0,
                .sockets = job.sockets_per_node > 1 ? job.sockets_per_node : 0,
                .kinds = translation.kinds,
                .unfit_nodes = application.verdict.unfit_nodes};
  // Whenever the job starts, a floating reservation is as far away as it is now.
  for (const std::uint32_t position : floating_) {
    const ReservationFacts& reservation = site_.facts.reservations[position];
    if (application.shortest_run > reservation.start &&
        application.job.leaves_within > reservation.max_start_delay) {
      filter.floating.push_back(position);
    }
  }
  const bool for_ledger = translation.request.beyond_model || application.verdict.misjudged;
  // Slurm offers no node that is too small for --ntasks-per-node, even if fewer tasks go there.
  if (for_ledger || (job.tasks_per_node > 0 && job.tasks > 0)) filter.cpus = job.min_cpus_per_node;
  if (for_ledger || !job.books_memory) {
    // Where memory is not booked, Slurm holds even an amount for each CPU against the whole node.
    const bool counts_cpus = job.memory_is_per_cpu && job.books_memory;
    filter.memory_mb = std::int64_t{saturated(job.memory_mb)} *
                       (counts_cpus ? saturated(job.min_cpus_per_node) : 1);
  }
  // Or each amount that a job asks for would cost a look at all nodes.
  filter.cpus = rounded_up(filter.cpus, sizes_.cpus);
  filter.memory_mb = rounded_up(filter.memory_mb, sizes_.memory_mb);
  filter.tmp_disk_mb = rounded_up(filter.tmp_disk_mb, sizes_.tmp_disk_mb);
  return filter;
}

const NodeSet* RequestBuilder::reserved_nodes(const Filter& filter) const {
  if (filter.reservation == kNoReservation) return nullptr;
  const ReservationFacts& own =
      site_.facts.reservations[static_cast<std::size_t>(filter.reservation)];
  return own.flex || own.any_nodes ? nullptr : &own.nodes;
}

Exclusion RequestBuilder::exclusion(const Filter& filter, NodeIndex node, bool has_features) const {
  const auto is_in = [node](const NodeSet& nodes) { return contains(nodes, node); };
  const std::vector<ReservationFacts>& reservations = site_.facts.reservations;
  const NodeFacts& facts = site_.facts.nodes[node];
  if (const NodeSet* own = reserved_nodes(filter); own != nullptr && !is_in(*own))
    return Exclusion::reservation;
  for (const std::uint32_t floating : filter.floating) {
    if (is_in(reservations[floating].nodes)) return Exclusion::reservation;
  }
  const std::int32_t sockets = divide_up(facts.cores, std::max(1, facts.cores_per_socket));
  const bool is_large_enough = facts.tmp_disk_mb >= filter.tmp_disk_mb &&
                               sockets >= filter.sockets &&
                               facts.threads_per_core >= filter.threads_per_core &&
                               std::int64_t{facts.cores} * facts.threads_per_core >= filter.cpus &&
                               facts.memory_mb >= filter.memory_mb;
  if (!is_large_enough || is_in(filter.unfit_nodes) || !has_features) return Exclusion::features;
  return std::ranges::all_of(filter.kinds, is_in, &DeviceCatalog::Kind::nodes) ? Exclusion::none
                                                                               : Exclusion::devices;
}

const NodeSet& RequestBuilder::nodes_meeting(std::string_view constraint) {
  const auto [known, added] = by_constraint_.try_emplace(std::string(constraint));
  for (NodeIndex node = 0; added && node < site_.facts.nodes.size(); ++node) {
    if (meets_constraint(constraint, site_.facts.nodes[node].features))
      known->second.push_back(node);
  }
  return known->second;
}

std::optional<Request> RequestBuilder::of(const Application& application) {
  const Submission submission = submission_of(application);
  if (submission.min_nodes > submission.max_nodes) return std::nullopt;
  Translation translation = translate(submission, catalog_);
  const auto [known, added] =
      by_filter_.try_emplace(filter_of(application, submission, translation));
  const Filter& filter = known->first;
  if (added) {
    const NodeSet* reserved = reserved_nodes(filter);
    const NodeSet& meeting = nodes_meeting(filter.features);
    NodeSet nodes;
    std::ranges::copy_if(reserved != nullptr ? *reserved : filter.partition->nodes,
                         std::back_inserter(nodes), [&](NodeIndex node) {
                           return contains(meeting, node) &&
                                  contains(filter.partition->nodes, node) &&
                                  exclusion(filter, node, true) == Exclusion::none;
                         });
    known->second = node_sets_(nodes);
  }
  Request& request = translation.request;
  const NodeSet& pinned = application.verdict.required_nodes;
  request.partition = site_.position_of(*filter.partition);
  request.node_set = known->second;
  const bool has_choice = chooses_among_named_nodes(application.job, site_.facts.config);
  request.required_nodes = pinned.empty() && !has_choice ? application.job.required_nodes : pinned;
  request.excluded_nodes = application.job.excluded_nodes;
  request.confined = !filter.floating.empty() || has_other_choices(application);
  // What only slurmctld can judge decides which nodes will do, so the modelled shape is no guide.
  request.left_to_ledger =
      application.verdict.misjudged || (application.choice.beyond_model && !request.span.given());
  const ConstraintParts parts = constraint_parts(filter.features).value_or(ConstraintParts{});
  for (const std::string_view choice : parts.choices) {
    request.node_choices.push_back(nodes_meeting(choice));
  }
  if (has_choice) keep_to(application.job.required_nodes, request);
  for (const auto& [constraint, count] : parts.counts) {
    request.node_counts.push_back({nodes_meeting(constraint), count});
  }
  return std::move(request);
}

std::map<Exclusion, std::uint32_t> RequestBuilder::exclusions(const Application& application) {
  const Submission submission = submission_of(application);
  const Filter filter = filter_of(application, submission, translate(submission, catalog_));
  const JobFacts& job = application.job;
  const bool has_choice = chooses_among_named_nodes(job, site_.facts.config);
  const NodeSet& meeting = nodes_meeting(filter.features);
  std::map<Exclusion, std::uint32_t> counts;
  for (NodeIndex node = 0; node < site_.facts.nodes.size(); ++node) {
    const Exclusion cause = contains(filter.partition->nodes, node)
                                ? exclusion(filter, node, contains(meeting, node))
                                : Exclusion::partition;
    const bool by_name =
        contains(job.excluded_nodes, node) || (has_choice && !contains(job.required_nodes, node));
    ++counts[cause == Exclusion::none && by_name ? Exclusion::by_name : cause];
  }
  return counts;
}

}  // namespace dovetail
