#include "cli/heap.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <cstdlib>

namespace dovetail::cli {

void prepare_heap(std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20U;
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  // The advice stays when the block is freed. Pages that are never used cost nothing.
  const std::size_t size = bytes / kHugePage * kHugePage;
  void* block = std::aligned_alloc(kHugePage, size);
  if (block != nullptr) madvise(block, size, MADV_HUGEPAGE);
  std::free(block);
}

}  // namespace dovetail::cli
