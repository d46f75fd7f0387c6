#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "base/ranges.h"
#include "platform/file.h"

namespace blobcheck::platform {

// A view of a file's bytes in the page cache, which saves copying them out.
//
// Touching a mapped page that the file no longer has would kill the process. Here it reads as
// zeros instead, and the view is marked as lost, so ask before believing what was read.
class Mapping {
 public:
  // Null unless the range is cached and can be mapped, and `catch_mapping_faults` is in force.
  // Reading the range then gives the cause of any error.
  static std::unique_ptr<Mapping> of(const File& file, ByteRange range);

  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }
  [[nodiscard]] bool was_lost() const;
  // Has the system map every page now. That costs more than it saves, unless another core does it.
  void prepare() const;

 private:
  Mapping(std::span<std::byte> bytes, std::size_t watch) : bytes_(bytes), watch_(watch) {}

  std::span<std::byte> bytes_;
  std::size_t watch_;
};

}  // namespace blobcheck::platform
