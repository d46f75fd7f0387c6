#pragma once

#include <atomic>
#include <future>
#include <span>
#include <vector>

#include "engine/read_plan.h"

namespace blobcheck::engine {

// What all the chunk readers of one pass over some files share.
struct ReadPass {
  const Context& context;
  const ReadPlan plan;
  std::atomic<std::uint64_t>& bytes_read;
};

class FileChanged : public std::exception {};

// Hands out a range of a file in order, a chunk at a time. No chunk crosses a multiple of the
// stride. Its buffers are kept from one range to the next.
class ChunkReader {
 public:
  explicit ChunkReader(ReadPass& pass);
  ChunkReader(const ChunkReader&) = delete;
  ChunkReader& operator=(const ChunkReader&) = delete;
  ~ChunkReader() { stop(); }

  // With `mapped_chunk_bytes`, what is in the page cache is hashed where it lies.
  void start(platform::Reader& reader, ByteRange range, std::size_t mapped_chunk_bytes = 0);
  // The same for a wide lane, which reads what is cached in small chunks. False, with no effect,
  // if the range is not cached.
  bool start_wide(platform::Reader& reader, ByteRange range);
  // From now on, other threads read the next chunks while the caller works on this one.
  void read_ahead();
  // Valid until the next call, and empty if the run is over. Throws platform::Error or FileChanged.
  std::span<const std::byte> next();
  // Throws as `next` does if the last chunk, which began at `offset`, was mapped and got lost.
  void require_last_mapping(std::uint64_t offset) const;
  // Waits for the reads in flight, after which the reader may go.
  void stop();

 private:
  struct Slot {
    platform::PageBuffer buffer;
    std::unique_ptr<platform::Mapping> mapping;
    std::span<const std::byte> bytes;
    std::shared_future<void> filled;
  };

  [[nodiscard]] ByteRange next_range(std::size_t chunk_bytes) const;
  void count(std::uint64_t bytes);
  void fill(Slot& slot, ByteRange range, bool tries_mapping);
  std::span<const std::byte> next_read_ahead();
  void start_read_ahead(ByteRange range);

  ReadPass& pass_;
  platform::Reader* reader_ = nullptr;
  std::uint64_t next_offset_ = 0;
  std::uint64_t end_ = 0;
  std::size_t chunk_bytes_ = 0;
  std::size_t mapped_chunk_bytes_ = 0;  // 0 if nothing may be mapped.
  bool is_ahead_ = false;
  std::unique_ptr<platform::Mapping> own_mapping_;
  const platform::Mapping* last_mapping_ = nullptr;
  std::vector<Slot> slots_;
  std::size_t started_ = 0;
  std::size_t handed_out_ = 0;
};

}  // namespace blobcheck::engine
