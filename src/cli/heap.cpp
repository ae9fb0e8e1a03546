#include "cli/heap.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <climits>
#include <cstdlib>
#include <vector>

namespace dovetail::cli {

void prepare_heap(std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20U;
  constexpr std::size_t kBlock = 14 * kHugePage;
  // malloc maps all blocks past 32 MiB apart, on small pages. Only a vast queue has many.
  constexpr std::size_t kVast = 128 * kHugePage;
  mallopt(M_MMAP_THRESHOLD, static_cast<int>(16 * kHugePage));
  if (bytes > kVast) mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
  // The advice stays when the blocks are freed. Pages that are never used cost nothing.
  std::vector<void*> blocks(bytes / kBlock);
  for (void*& block : blocks) {
    block = std::aligned_alloc(kHugePage, kBlock);
    if (block != nullptr) madvise(block, kBlock, MADV_HUGEPAGE);
  }
  for (void* block : blocks) std::free(block);
}

}  // namespace dovetail::cli
