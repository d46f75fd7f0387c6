#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "domain/message.h"

// What is wrong with a model file's structure.
namespace blobcheck::about_formats {

enum class Plain : std::uint8_t {
  empty,
  zero_header,
  web_page,
  blank_entries,
  zero_alignment,
  no_end_record,
  no_directory,
};

struct LfsPointer {
  std::optional<std::uint64_t> model_size;
  bool operator==(const LfsPointer&) const = default;
};

enum class Content : std::uint8_t { gguf, safetensors, zip, text, other };

struct WrongContent {
  Content promised;
  Content found;
  bool operator==(const WrongContent&) const = default;
};

// What a number in a header counts.
enum class Counted : std::uint8_t {
  header_bytes,
  tensors,
  metadata_entries,
  array_elements,
  string_bytes,
  name_bytes,
  dimensions,
};

struct Claim {
  Counted what;
  std::uint64_t count;
  bool operator==(const Claim&) const = default;
};

struct EndsInHeader {
  std::uint64_t size;
  std::optional<Claim> unmet;
  bool operator==(const EndsInHeader&) const = default;
};

struct ImpossibleClaim {
  Claim claim;
  bool operator==(const ImpossibleClaim&) const = default;
};

struct BadValueType {
  std::uint32_t type;
  std::uint64_t offset;
  bool operator==(const BadValueType&) const = default;
};

struct BadJson {
  std::uint64_t offset;
  bool operator==(const BadJson&) const = default;
};

struct BadTensor {
  enum class Why : std::uint8_t { incomplete, impossible_extent, shape_disagrees };

  std::string name;
  Why why;
  bool operator==(const BadTensor&) const = default;
};

struct Overlap {
  std::string first;
  std::string second;
  bool operator==(const Overlap&) const = default;
};

struct CutShort {
  std::uint64_t size;
  std::optional<std::uint64_t> declared;
  bool operator==(const CutShort&) const = default;
};

struct ExtraBytes {
  std::uint64_t size;
  std::uint64_t declared;
  bool operator==(const ExtraBytes&) const = default;
};

using Topic = std::variant<Plain, LfsPointer, WrongContent, EndsInHeader, ImpossibleClaim,
                           BadValueType, BadJson, BadTensor, Overlap, CutShort, ExtraBytes>;
Topic topic_of(const auto&);

}  // namespace blobcheck::about_formats
