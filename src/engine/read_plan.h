#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/settings.h"

namespace blobcheck::engine {

// How the reading is spread over threads, lanes and buffers.
struct ReadPlan {
  std::size_t workers = 1;
  std::size_t lanes = 1;
  // One stream at a time, from a file's first byte to its last.
  bool sequential = false;
  std::size_t chunk_bytes = 0;         // Of a read by the worker itself.
  std::size_t ahead_chunk_bytes = 0;   // Of a read by another thread.
  std::size_t reads_ahead = 0;         // For each stream; 0 if nothing may be read ahead.
  bool reads_in_order = false;         // A read ahead waits for the one before it.
  std::size_t mapped_chunk_bytes = 0;  // Of a mapping by the worker itself.
  // For streams beyond `lanes`. They are in the page cache, and are read in smaller chunks.
  std::optional<hash::WideKernel> wide;
  std::size_t wide_chunk_bytes = 0;
};

struct Demands {
  bool rotates = false;
  std::uint64_t rate_limit = 0;
  std::size_t open_file_limit = 1024;
  std::uint64_t mappable_bytes = 0;  // In files that are large enough to be mapped.
};

// Whatever the machine, all buffers together stay within this, and so do all mappings.
constexpr std::size_t kBufferBudget = 32 * kMiB;

ReadPlan plan_reads(const Settings& settings, const Demands& demands);

}  // namespace blobcheck::engine
