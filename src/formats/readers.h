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
Structure examine_gguf(Cursor& cursor, const Ranges& damage, TensorLayout* layout);

// The header's length comes first, in this many bytes.
constexpr std::size_t kSafetensorsPrefix = 8;
// The format has no magic. This asks for a likely length and then a brace, which no other format
// and next to no noise has.
bool begins_as_safetensors(std::string_view head);
// For a file that is longer than the prefix.
Structure examine_safetensors(Cursor& cursor, const Ranges& damage, TensorLayout* layout);

bool begins_as_zip(std::string_view head);
// Finds the end record, and checks that the central directory is where that says.
// Only for a `layout` does it read the list of members.
Structure examine_zip(const Bytes& file, TensorLayout* layout);
// Adds the members' CRCs, and the tensors of a PyTorch checkpoint. Throws EarlyAnswer.
void read_zip_members(const Bytes& file, ByteRange directory, TensorLayout& layout);

// These three throw EarlyAnswer. Their formats have no table of tensors, so to check the file's
// length is to find every tensor.

// PyTorch's format before 1.6.
bool begins_as_torch_legacy(std::string_view head);
Structure examine_torch_legacy(const Bytes& file, TensorLayout& layout);

// The format has no magic, so this is only for a file that is named as one.
bool may_begin_as_onnx(std::string_view head);
Structure examine_onnx(const Bytes& file, TensorLayout& layout);

bool begins_as_whisper_ggml(std::string_view head);
Structure examine_whisper_ggml(const Bytes& file, TensorLayout& layout);

// Gives an oversized file the cause and the cure that its extra bytes show.
void explain_extra_bytes(const Bytes& file, Structure& structure);

// Thrown where the rest of a header cannot be read, and caught by the reader of its format.
struct EarlyAnswer {
  Structure structure;
};

// The next `count` bytes, valid until the cursor is used again. Throws EarlyAnswer.
std::string_view take_bytes(Cursor& cursor, std::size_t count);

Structure unknown();
Structure intact(std::uint64_t size);
Structure malformed(std::string fault);
Structure truncated(std::string fault, std::optional<std::uint64_t> declared = std::nullopt);
Structure cut_short(std::uint64_t size, std::optional<std::uint64_t> declared);
Structure ends_in_header(std::uint64_t size);
Structure oversized(std::uint64_t size, std::uint64_t declared);
Structure damaged_header(std::string_view problem);
Structure nested_too_deeply(std::size_t limit);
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
