#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>

#include "parity/layout.h"

namespace blobcheck::parity {

struct alignas(kSectorBytes) Slice {
  std::array<std::byte, kSliceBytes> bytes;
};

// Slices of zeros. It aligns them itself: glibc does not give a freed aligned block to the next
// request of the same size, so with a vector the heap would grow band after band.
class SliceBuffer {
 public:
  explicit SliceBuffer(std::size_t count) {
    std::size_t room = count * sizeof(Slice) + alignof(Slice);
    memory_ = std::make_unique<std::byte[]>(room);
    void* start = memory_.get();
    std::align(alignof(Slice), count * sizeof(Slice), start, room);
    slices_ = {static_cast<Slice*>(start), count};
  }

  [[nodiscard]] std::span<Slice> slices() { return slices_; }

 private:
  std::unique_ptr<std::byte[]> memory_;
  std::span<Slice> slices_;
};

}  // namespace blobcheck::parity
