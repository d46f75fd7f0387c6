#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "domain/messages/formats.h"
#include "formats/model_file.h"

// The answers that the readers share.
namespace blobcheck::formats {

// Thrown where a header cannot be read on, and caught by the reader of its format.
struct EarlyAnswer {
  Structure structure;
};

inline Structure unknown() {
  return {.shape = Structure::Shape::unknown};
}

inline Structure whole(std::uint64_t size) {
  return {.shape = Structure::Shape::intact, .declared_size = size};
}

inline Structure malformed(Message fault) {
  return {.shape = Structure::Shape::malformed, .fault = std::move(fault), .is_unloadable = true};
}

inline Structure truncated(Message fault, std::optional<std::uint64_t> declared = std::nullopt) {
  return {.shape = Structure::Shape::truncated,
          .fault = std::move(fault),
          .is_unloadable = true,
          .declared_size = declared};
}

inline Structure cut_short(std::uint64_t size, std::optional<std::uint64_t> declared) {
  return truncated(about_formats::CutShort{size, declared}, declared);
}

inline Structure oversized(std::uint64_t size, std::uint64_t declared) {
  return {.shape = Structure::Shape::oversized,
          .fault = about_formats::ExtraBytes{size, declared},
          .is_unloadable = true,
          .declared_size = declared};
}

// The same fault, where there is no positive evidence that it stops every loader.
inline Structure perhaps_loadable(Structure structure) {
  structure.is_unloadable = false;
  return structure;
}

// For a claim that takes the header to `header_end`, past the end of the file. If a header could be
// that long the file was cut, and if not the number is wrong.
inline Structure unmet(about_formats::Claim claim, std::uint64_t header_end, std::uint64_t size) {
  return header_end <= kMaxHeaderBytes ? truncated(about_formats::EndsInHeader{size, claim})
                                       : malformed(about_formats::ImpossibleClaim{claim});
}

}  // namespace blobcheck::formats
