#include "config/topology.hpp"

#include <dlfcn.h>
#include <hwloc.h>

#include <array>
#include <map>
#include <memory>
#include <stdexcept>

#include "config/isolated.hpp"
#include "text/words.hpp"

namespace dovetail {
namespace {

/// The name of every hwloc 2.
constexpr const char* kLibrary = "libhwloc.so.15";
constexpr std::chrono::seconds kPatience{10};

/// Every Slurm client loads this code and few sites give a topology, so hwloc is opened on demand.
class Hwloc {
  struct Closer {
    void operator()(void* library) const { dlclose(library); }
  };

  static void* open() {
    void* library = dlopen(kLibrary, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (library == nullptr) {
      throw std::runtime_error(std::string("reading it needs hwloc 2 (on Debian, libhwloc15): ") +
                               dlerror());
    }
    return library;
  }

  template <typename Function>
  Function* find(const char* name) const {
    void* address = dlsym(library_.get(), name);
    if (address == nullptr) throw std::runtime_error(std::string(kLibrary) + " lacks " + name);
    return reinterpret_cast<Function*>(address);
  }

  std::unique_ptr<void, Closer> library_{open()};

 public:
#define DOVETAIL_HWLOC(name) \
  decltype(&hwloc_##name) name = find<decltype(hwloc_##name)>("hwloc_" #name)
  DOVETAIL_HWLOC(topology_init);
  DOVETAIL_HWLOC(topology_set_flags);
  DOVETAIL_HWLOC(topology_set_xmlbuffer);
  DOVETAIL_HWLOC(topology_load);
  DOVETAIL_HWLOC(get_type_depth);
  DOVETAIL_HWLOC(get_obj_by_depth);
#undef DOVETAIL_HWLOC
};

/// A core's socket, its L3 cache, and the nearest object above it that has memory.
using Domain = std::array<const hwloc_obj*, 3>;

Domain domain_of(const hwloc_obj& core) {
  Domain domain{};
  auto& [socket, cache, memory] = domain;
  for (const hwloc_obj* object = &core; object != nullptr; object = object->parent) {
    if (object->type == HWLOC_OBJ_PACKAGE) socket = object;
    if (object->type == HWLOC_OBJ_L3CACHE) cache = object;
    if (memory == nullptr && object->memory_arity > 0) memory = object;
  }
  return domain;
}

/// The domain of each core, with spaces between. The process ends next, so nothing is freed.
std::string list_domains(const Hwloc& hwloc, const std::string& xml) {
  hwloc_topology_t topology = nullptr;
  // Slurm numbers all cores of a node, also those outside the cgroup in which lstopo ran.
  if (xml.find('\0') != std::string::npos || hwloc.topology_init(&topology) != 0 ||
      hwloc.topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM) != 0 ||
      hwloc.topology_set_xmlbuffer(topology, xml.c_str(), static_cast<int>(xml.size() + 1)) != 0 ||
      hwloc.topology_load(topology) != 0) {
    throw std::runtime_error("unreadable");
  }

  // Slurm's order of cores is hwloc's logical one.
  const int depth = hwloc.get_type_depth(topology, HWLOC_OBJ_CORE);
  std::map<Domain, std::size_t> numbers;
  std::string list;
  for (const hwloc_obj* core = depth >= 0 ? hwloc.get_obj_by_depth(topology, depth, 0) : nullptr;
       core != nullptr; core = core->next_cousin) {
    list +=
        std::to_string(numbers.try_emplace(domain_of(*core), numbers.size()).first->second) + " ";
  }
  return list;
}

}  // namespace

std::vector<int> read_core_domains(const std::string& xml) {
  const Hwloc hwloc;
  // hwloc crashes on some damaged files, such as one that lacks an attribute.
  const auto list = run_isolated([&] { return list_domains(hwloc, xml); }, kPatience);
  if (!list)
    throw std::runtime_error(
        "hwloc cannot read it; write it with `lstopo --whole-system --of xml`");
  std::vector<int> domains;
  for (const std::string_view number : text::split(*list, " ")) {
    domains.push_back(static_cast<int>(text::whole_number(number).value_or(0)));
  }
  if (domains.empty()) throw std::runtime_error("it describes no cores");
  return domains;
}

}  // namespace dovetail
