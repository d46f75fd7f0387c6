#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "domain/digest.h"
#include "verify/bounded_reader.h"

// Digests of a model file without its header, or under another. These throw as the reader does,
// and also Stopped once the call's condition is met. The caller sees that the file did not change.
namespace blobcheck::verify {

// Of `prefix`, and then of the file from `offset` to its end.
Digest sha256_of(std::string_view prefix, BoundedReader& file, std::uint64_t offset,
                 const StopCondition& stop);

// Where a safetensors file's header says that it ends. Nothing if that is not within the file.
std::optional<std::uint64_t> tensor_data_offset(BoundedReader& file);

}  // namespace blobcheck::verify
