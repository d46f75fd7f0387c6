#pragma once

#include <functional>
#include <string>
#include <vector>

#include "domain/tensor_layout.h"
#include "formats/model_file.h"

// Tells a damaged copy of a published file from another file, by a few ranges of both.
namespace blobcheck::origin {

struct PublishedBytes {
  std::uint64_t size = 0;
  // The bytes of each range, in one request if the server ignores ranges. They may overlap.
  std::function<std::vector<std::string>(const Ranges&)> fetch;
};

struct Likeness {
  int agreeing = 0;
  int differing = 0;
  bool has_same_start = false;
  bool has_other_weights = false;  // As training or merging leaves them, and damage does not.

  [[nodiscard]] bool suggests_damage() const {
    return !has_other_weights && (agreeing > differing || (differing == 0 && has_same_start));
  }
};

// `tensors` and `faults` are those of the local file, and may be empty.
Likeness compare_samples(const formats::Bytes& local, const Tensors& tensors, const Ranges& faults,
                         const PublishedBytes& published);

}  // namespace blobcheck::origin
