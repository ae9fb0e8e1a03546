// Every field of the facts, listed once for saving, loading and anonymising. A visitor is called
// with a key and a field, and for a name also with what it names.
#pragma once

#include <cstdint>

#include "facts/facts.hpp"

namespace dovetail {

enum class Naming : std::uint8_t {
  cluster,
  node,
  partition,
  job,
  user,
  group,
  account,
  qos,
  reservation,
  licence,
  service_class,
  /// One feature, or several in a constraint.
  feature,
  /// "license/matlab" among the keys of TRES.
  tres,
};

/// Marks a number that may be below zero.
struct Signed {};

inline Naming naming_of(SoftLimit::Scope scope) {
  if (scope == SoftLimit::Scope::user) return Naming::user;
  return scope == SoftLimit::Scope::account ? Naming::account : Naming::service_class;
}

void fields(auto& visit, Memory& it) {
  visit("mb", it.mb);
  visit("per_cpu", it.per_cpu);
}

void fields(auto& visit, PreemptFlags& it) {
  visit("within", it.within);
  visit("by_priority", it.by_priority);
}

void fields(auto& visit, ConfigFacts& it) {
  visit("cluster", it.cluster, Naming::cluster);
  visit("slurm_version", it.slurm_version);
  visit("runs_dovetail", it.runs_dovetail);
  visit("places_as_stock", it.places_as_stock);
  visit("scheduler_parameters", it.scheduler_parameters);
  visit("grain", it.grain);
  visit("books_memory", it.books_memory);
  visit("one_task_per_core", it.one_task_per_core);
  visit("least_loaded", it.least_loaded);
  visit("enforces_associations", it.enforces_associations);
  visit("enforces_limits", it.enforces_limits);
  visit("preempts_by_tier", it.preempts_by_tier);
  visit("preempts_by_qos", it.preempts_by_qos);
  visit("preemption", it.preemption);
  visit("requeues", it.requeues);
  visit("default_memory", it.default_memory);
  visit("cpus_per_gpu", it.cpus_per_gpu);
  visit("memory_per_gpu_mb", it.memory_per_gpu_mb);
  visit("over_time_limit", it.over_time_limit);
  visit("reservation_overrun", it.reservation_overrun);
  visit("resume_timeout", it.resume_timeout);
  visit("hidden", it.hidden);
  visit("preempt_parameters", it.preempt_parameters);
  visit("preempt_flags", it.preempt_flags);
  visit("accounts_cover_subaccounts", it.accounts_cover_subaccounts);
  visit("chooses_among_named_nodes", it.chooses_among_named_nodes);
  visit("preempt_exempt_time", it.preempt_exempt_time);
}

void fields(auto& visit, GivenRules& it) {
  visit("any", it.any);
  visit("one_node", it.one_node);
  visit("hybrid_blocks", it.hybrid_blocks);
  visit("full_nodes", it.full_nodes);
  visit("blocks", it.blocks);
}

void fields(auto& visit, PlacementRules& it) {
  visit("enabled", it.enabled);
  visit("single_node_cores", it.single_node_cores);
  visit("large_node_cores", it.large_node_cores);
  visit("large_node_memory_mb", it.large_node_memory_mb);
  visit("hybrid_block_cores", it.hybrid_block_cores);
  visit("full_nodes_from_cores", it.full_nodes_from_cores);
  visit("block_cores", it.block_cores);
  visit("other_block_cores", it.other_block_cores);
  visit("wait", it.wait);
  visit("given", it.given);
}

void fields(auto& visit, WeeklyWindow& it) {
  visit("days", it.days);
  visit("opens", it.opens);
  visit("closes", it.closes);
}

void fields(auto& visit, Goal& it) {
  visit("kind", it.kind);
  visit("value", it.value);
  visit("window", it.window);
}

void fields(auto& visit, ServiceClass& it) {
  visit("name", it.name, Naming::service_class);
  visit("accounts", it.accounts, Naming::account);
  visit("users", it.users, Naming::user);
  visit("groups", it.groups, Naming::group);
  visit("own", it.own);
  visit("unit", it.unit);
  visit("constraint", it.constraint, Naming::feature);
  visit("shares", it.shares);
  visit("reclaim_within", it.reclaim_within);
  visit("lends", it.lends);
  visit("borrows", it.borrows);
  visit("qos", it.qos, Naming::qos);
  visit("partitions", it.partitions, Naming::partition);
  visit("gpu_type", it.gpu_type);
  visit("nodes", it.nodes, Naming::node);
  visit("owns_all", it.owns_all);
  visit("reclaim_grace", it.reclaim_grace);
  visit("goals", it.goals);
}

void fields(auto& visit, SoftLimit& it) {
  visit("scope", it.scope);
  visit("name", it.name, naming_of(it.scope));
  visit("max_jobs", it.max_jobs);
  visit("max_cores", it.max_cores);
  visit("max_gpus", it.max_gpus);
  visit("max_memory_mb", it.max_memory_mb);
  visit("max_queued", it.max_queued);
}

void fields(auto& visit, Settings& it) {
  visit("rules", it.rules);
  visit("partition_rules", it.partition_rules, Naming::partition);
  visit("reservation_depth", it.reservation_depth);
  visit("policy", it.policy);
  visit("promise_slack", it.promise_slack);
  visit("classes", it.classes);
  visit("soft_limits", it.soft_limits);
}

void fields(auto& visit, NodeFacts& it) {
  visit("name", it.name, Naming::node);
  visit("cores", it.cores);
  visit("memory_mb", it.memory_mb);
  visit("threads_per_core", it.threads_per_core);
  visit("cores_per_socket", it.cores_per_socket);
  visit("tmp_disk_mb", it.tmp_disk_mb);
  visit("weight", it.weight);
  visit("leaf_switch", it.leaf_switch);
  visit("fabric", it.fabric);
  visit("features", it.features, Naming::feature);
  visit("devices", it.devices);
  visit("usable", it.usable);
  visit("powered_down", it.powered_down);
  visit("powering_down", it.powering_down);
  visit("completing", it.completing);
  visit("used_cpus", it.used_cpus);
  visit("used_memory_mb", it.used_memory_mb);
  visit("used_devices", it.used_devices);
  visit("resume_timeout", it.resume_timeout);
  visit("rebooting", it.rebooting);
  visit("back_at", it.back_at);
  visit("partly_shared", it.partly_shared);
  visit("cores_kept_per_gpu", it.cores_kept_per_gpu);
  visit("topology_block", it.topology_block);
}

void fields(auto& visit, PartitionFacts& it) {
  visit("name", it.name, Naming::partition);
  visit("nodes", it.nodes);
  visit("up", it.up);
  visit("open_to_viewer", it.open_to_viewer);
  visit("allowed_accounts", it.allowed_accounts, Naming::account);
  visit("denied_accounts", it.denied_accounts, Naming::account);
  visit("allowed_qos", it.allowed_qos, Naming::qos);
  visit("denied_qos", it.denied_qos, Naming::qos);
  visit("qos", it.qos, Naming::qos);
  visit("tier", it.tier);
  visit("min_nodes", it.min_nodes);
  visit("max_nodes", it.max_nodes);
  visit("max_cpus_per_node", it.max_cpus_per_node);
  visit("max_time", it.max_time);
  visit("grain", it.grain);
  visit("default_memory", it.default_memory);
  visit("cpus_per_gpu", it.cpus_per_gpu);
  visit("memory_per_gpu_mb", it.memory_per_gpu_mb);
  visit("over_time_limit", it.over_time_limit);
  visit("preemption", it.preemption);
  visit("exclusive", it.exclusive);
  visit("exclusive_user", it.exclusive_user);
  visit("least_loaded", it.least_loaded);
  visit("default_time", it.default_time);
  visit("selects_differently", it.selects_differently);
  visit("books_memory", it.books_memory);
  visit("may_oversubscribe", it.may_oversubscribe);
  visit("must_oversubscribe", it.must_oversubscribe);
  visit("preempt_flags", it.preempt_flags);
  visit("is_default", it.is_default);
  visit("job_factor", it.job_factor);
  visit("max_memory", it.max_memory);
  visit("max_cpus_per_socket", it.max_cpus_per_socket);
  visit("block_sizes", it.block_sizes);
}

void fields(auto& visit, priority::Points& it) {
  visit("age", it.age);
  visit("association", it.association);
  visit("fairshare", it.fairshare);
  visit("job_size", it.job_size);
  visit("partition", it.partition);
  visit("qos", it.qos);
  visit("tres", it.tres);
  visit("site", it.site, Signed{});
  visit("nice", it.nice, Signed{});
}

void fields(auto& visit, FactorFacts& it) {
  visit("partition", it.partition, Naming::partition);
  visit("points", it.points);
  visit("qos", it.qos, Naming::qos);
}

void fields(auto& visit, Outlook& it) {
  visit("planned", it.planned);
  visit("promised", it.promised);
  visit("likely", it.likely);
  visit("earliest", it.earliest);
  visit("latest", it.latest);
  visit("overdue", it.overdue);
}

void fields(auto& visit, Holding& it) {
  visit("node", it.node);
  visit("cpus", it.cpus);
  visit("memory_mb", it.memory_mb);
  visit("devices", it.devices);
  visit("lent_cpus", it.lent_cpus);
  visit("shared_cards", it.shared_cards);
  visit("open_cores", it.open_cores);
}

void fields(auto& visit, DeviceRequest& it) {
  visit("name", it.name);
  visit("type", it.type);
  visit("per_job", it.per_job);
  visit("per_node", it.per_node);
  visit("per_task", it.per_task);
  visit("cpus_each", it.cpus_each);
  visit("memory_each_mb", it.memory_each_mb);
  visit("per_socket", it.per_socket);
}

void fields(auto& visit, Span& it) {
  visit("ptile", it.ptile);
  visit("block", it.block);
  visit("one_host", it.one_host);
  visit("full_nodes", it.full_nodes);
}

void fields(auto& visit, Submission& it) {
  visit("tasks", it.tasks);
  visit("tasks_per_node", it.tasks_per_node);
  visit("tasks_per_core", it.tasks_per_core);
  visit("threads_per_core", it.threads_per_core);
  visit("cpus_per_task", it.cpus_per_task);
  visit("min_cpus", it.min_cpus);
  visit("min_cpus_per_node", it.min_cpus_per_node);
  visit("min_nodes", it.min_nodes);
  visit("max_nodes", it.max_nodes);
  visit("node_range", it.node_range);
  visit("spread", it.spread);
  visit("exclusive", it.exclusive);
  visit("overcommit", it.overcommit);
  visit("memory_mb", it.memory_mb);
  visit("memory_is_per_cpu", it.memory_is_per_cpu);
  visit("memory_given", it.memory_given);
  visit("devices", it.devices);
  visit("span", it.span);
  visit("tasks_per_socket", it.tasks_per_socket);
  visit("tasks_per_gpu", it.tasks_per_gpu);
  visit("sockets_per_node", it.sockets_per_node);
  visit("contiguous", it.contiguous);
  visit("sizes", it.sizes);
  visit("segment_nodes", it.segment_nodes);
  visit("beyond_model", it.beyond_model);
}

void fields(auto& visit, JobFacts& it) {
  visit("id", it.id);
  visit("array_id", it.array_id);
  visit("array_task", it.array_task);
  visit("copies", it.copies);
  visit("throttle", it.throttle);
  visit("group", it.group);
  visit("name", it.name, Naming::job);
  visit("user", it.user, Naming::user);
  visit("uid", it.uid);
  visit("user_groups", it.user_groups, Naming::group);
  visit("account", it.account, Naming::account);
  visit("association", it.association);
  visit("qos", it.qos, Naming::qos);
  visit("partitions", it.partitions, Naming::partition);
  visit("reservations", it.reservations, Naming::reservation);
  visit("state", it.state);
  visit("reason", it.reason);
  visit("dependency", it.dependency);
  visit("priority", it.priority);
  visit("factors", it.factors);
  visit("submit_time", it.submit_time);
  visit("eligible_time", it.eligible_time);
  visit("start_time", it.start_time);
  visit("planned_nodes", it.planned_nodes);
  visit("end_time", it.end_time);
  visit("suspend_time", it.suspend_time);
  visit("time_limit", it.time_limit);
  visit("min_time", it.min_time);
  visit("deadline", it.deadline);
  visit("preemptable_time", it.preemptable_time);
  visit("preempt_time", it.preempt_time);
  visit("requeueable", it.requeueable);
  visit("geometry", it.geometry);
  visit("bad_span", it.bad_span);
  visit("exclusive_user", it.exclusive_user);
  visit("features", it.features, Naming::feature);
  visit("preferred_features", it.preferred_features, Naming::feature);
  visit("tmp_disk_mb", it.tmp_disk_mb);
  visit("required_nodes", it.required_nodes);
  visit("excluded_nodes", it.excluded_nodes);
  visit("max_switches", it.max_switches);
  visit("switch_wait", it.switch_wait);
  visit("licences", it.licences, Naming::licence);
  visit("tres", it.tres, Naming::tres);
  visit("holdings", it.holdings);
  visit("account_unverified", it.account_unverified);
  visit("cpus_given", it.cpus_given);
  visit("oversubscribes", it.oversubscribes);
  visit("expedited", it.expedited);
  visit("leaves_within", it.leaves_within);
  visit("waived_limits", it.waived_limits, Naming::tres);
  visit("closed_nodes", it.closed_nodes);
  visit("array_tasks", it.array_tasks);
  visit("restarts", it.restarts);
  visit("priority_by_hand", it.priority_by_hand);
  visit("outlook", it.outlook);
}

void fields(auto& visit, Choice& it) {
  visit("partition", it.partition, Naming::partition);
  visit("qos", it.qos, Naming::qos);
  visit("reservation", it.reservation, Naming::reservation);
  visit("priority", it.priority);
  visit("preferred", it.preferred);
  visit("magnetic", it.magnetic);
  visit("beyond_model", it.beyond_model);
  visit("cpus_per_task", it.cpus_per_task);
  visit("min_cpus", it.min_cpus);
  visit("min_cpus_per_node", it.min_cpus_per_node);
  visit("memory", it.memory);
}

void fields(auto& visit, Verdict& it) {
  visit("choices", it.choices);
  visit("dependent", it.dependent);
  visit("unfit_nodes", it.unfit_nodes);
  visit("required_nodes", it.required_nodes);
  visit("licences", it.licences, Naming::licence);
  visit("not_before", it.not_before);
  visit("resting", it.resting);
  visit("refused_until", it.refused_until);
  visit("misjudged", it.misjudged);
  visit("patience", it.patience);
}

void fields(auto& visit, ReservationFacts& it) {
  visit("name", it.name, Naming::reservation);
  visit("start", it.start);
  visit("end", it.end);
  visit("recurrence", it.recurrence);
  visit("nodes", it.nodes);
  visit("cores", it.cores);
  visit("licences", it.licences, Naming::licence);
  visit("maintenance", it.maintenance);
  visit("may_overlap", it.may_overlap);
  visit("flex", it.flex);
  visit("any_nodes", it.any_nodes);
  visit("max_start_delay", it.max_start_delay);
  visit("later_starts", it.later_starts);
  visit("floats", it.floats);
  visit("magnetic", it.magnetic);
  visit("allowed_users", it.allowed_users, Naming::user);
  visit("denied_users", it.denied_users, Naming::user);
  visit("allowed_accounts", it.allowed_accounts, Naming::account);
  visit("denied_accounts", it.denied_accounts, Naming::account);
}

void fields(auto& visit, JobLimits& it) {
  visit("group", it.group, Naming::tres);
  visit("per_job", it.per_job, Naming::tres);
  visit("per_node", it.per_node, Naming::tres);
  visit("max_time", it.max_time);
  visit("min_priority_to_book", it.min_priority_to_book);
  visit("minutes_to_run", it.minutes_to_run, Naming::tres);
}

void fields(auto& visit, AssociationFacts& it) {
  visit("id", it.id);
  visit("parent", it.parent);
  visit("account", it.account, Naming::account);
  visit("user", it.user, Naming::user);
  visit("partition", it.partition, Naming::partition);
  visit("is_default", it.is_default);
  visit("default_qos", it.default_qos, Naming::qos);
  visit("shares", it.shares);
  visit("uses_parent", it.uses_parent);
  visit("usage", it.usage);
  visit("limits", it.limits);
  visit("max_jobs", it.max_jobs, Signed{});
  visit("allowed_qos", it.allowed_qos, Naming::qos);
  visit("priority", it.priority);
  visit("fairshare", it.fairshare);
}

void fields(auto& visit, QosFacts& it) {
  visit("name", it.name, Naming::qos);
  visit("priority", it.priority);
  visit("limits", it.limits);
  visit("per_user", it.per_user, Naming::tres);
  visit("per_account", it.per_account, Naming::tres);
  visit("scales_limits", it.scales_limits);
  visit("overrides_partition_qos", it.overrides_partition_qos);
  visit("overrides_min_nodes", it.overrides_min_nodes);
  visit("overrides_max_nodes", it.overrides_max_nodes);
  visit("overrides_max_time", it.overrides_max_time);
  visit("books_nothing", it.books_nothing);
  visit("preempts", it.preempts, Naming::qos);
  visit("preemption", it.preemption);
  visit("limit_factor", it.limit_factor);
  visit("preempt_flags", it.preempt_flags);
  visit("usage_factor", it.usage_factor);
  visit("preempt_exempt_time", it.preempt_exempt_time);
}

void fields(auto& visit, LicenceFacts& it) {
  visit("name", it.name, Naming::licence);
  visit("total", it.total);
  visit("in_use", it.in_use);
}

void fields(auto& visit, PriorityFacts& it) {
  visit("multifactor", it.multifactor);
  visit("age", it.settings.weights.age);
  visit("association", it.settings.weights.association);
  visit("fairshare", it.settings.weights.fairshare);
  visit("job_size", it.settings.weights.job_size);
  visit("partition", it.settings.weights.partition);
  visit("qos", it.settings.weights.qos);
  visit("tres", it.tres_weights, Naming::tres);
  visit("algorithm", it.settings.algorithm);
  visit("max_age", it.settings.max_age);
  visit("dampening", it.settings.dampening);
  visit("favor_small", it.settings.favor_small);
  visit("size_relative_to_time", it.settings.size_relative_to_time);
  visit("normalize_association", it.settings.normalize_association);
  visit("normalize_partition", it.settings.normalize_partition);
  visit("normalize_qos", it.settings.normalize_qos);
  visit("normalize_tres", it.settings.normalize_tres);
}

void fields(auto& visit, LocalTime& it) {
  visit("offset", it.offset, Signed{});
  visit("changes_at", it.changes_at);
  visit("later_offset", it.later_offset, Signed{});
}

void fields(auto& visit, Facts& it) {
  visit("now", it.now);
  visit("local_time", it.local_time);
  visit("viewer", it.viewer, Naming::user);
  visit("viewer_uid", it.viewer_uid);
  visit("viewer_groups", it.viewer_groups, Naming::group);
  visit("config", it.config);
  visit("settings", it.settings);
  visit("nodes", it.nodes);
  visit("partitions", it.partitions);
  visit("jobs", it.jobs);
  visit("reservations", it.reservations);
  visit("associations", it.associations);
  visit("qos", it.qos);
  visit("licences", it.licences);
  visit("gaps", it.gaps);
  visit("verdicts", it.verdicts);
  visit("priorities", it.priorities);
}

}  // namespace dovetail
