#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/cursor.h"
#include "formats/model_file.h"

// The reader of each format, and the answers that they share.
namespace blobcheck::formats {

constexpr std::string_view kGgufMagic = "GGUF";
// For a file that begins with that.
Structure examine_gguf(Cursor& cursor, const Ranges& damage);

// The header's length comes first, in this many bytes.
constexpr std::size_t kSafetensorsPrefix = 8;
// The format has no magic. This asks for a likely length and then a brace, which no other format
// and next to no noise has.
bool begins_as_safetensors(std::string_view head);
// For a file that is longer than the prefix.
Structure examine_safetensors(Cursor& cursor, const Ranges& damage);

bool begins_as_zip(std::string_view head);
// Finds the end record, and checks that the central directory is where that says.
Structure examine_zip(const Bytes& file);

// Thrown where the rest of a header cannot be read, and caught by the reader of its format.
struct EarlyAnswer {
  Structure structure;
};

Structure unknown();
Structure intact(std::uint64_t size);
Structure malformed(std::string fault);
Structure truncated(std::string fault, std::optional<std::uint64_t> declared = std::nullopt);
Structure cut_short(std::uint64_t size, std::optional<std::uint64_t> declared);
Structure ends_in_header(std::uint64_t size);
Structure oversized(std::uint64_t size, std::uint64_t declared);
Structure damaged_header(std::string_view problem);
Structure bad_tensor(std::string_view name, std::string_view problem);
Structure overlapping(std::string_view first, std::string_view second);
constexpr std::string_view kImpossibleExtent = "has a size or offset that no file can have";

// The same fault, where there is no positive evidence that it stops every loader.
Structure perhaps_loadable(Structure structure);

// A count in a header, such as {"an array of ", 3, "element"}.
struct Claim {
  const char* lead;
  std::uint64_t count;
  const char* unit;
};

Structure impossible(const Claim& claim);
// For a claim that takes the header to `header_end`, past the end of the file. If a header could be
// that long the file is truncated, and if not the count is wrong.
Structure unmet(const Claim& claim, std::uint64_t header_end, std::uint64_t size);

}  // namespace blobcheck::formats
