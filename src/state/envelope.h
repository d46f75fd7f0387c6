#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include "base/ranges.h"
#include "domain/digest.h"

// The frame of every state file: the line "blobcheck <kind> <version>", fields in little-endian
// order, and the SHA-256 of both in hex.
namespace blobcheck::state {

enum class Flaw : std::uint8_t { damaged, other_version };

class FormatError : public std::exception {
 public:
  explicit FormatError(Flaw flaw = Flaw::damaged) : flaw_(flaw) {}

  [[nodiscard]] Flaw flaw() const { return flaw_; }

 private:
  Flaw flaw_;
};

// How a file of this kind starts, in every version.
std::string signature_of(std::string_view kind);

class Encoder {
 public:
  Encoder(std::string_view kind, unsigned version);

  void number(std::uint64_t value);
  void time(std::int64_t nanoseconds) { number(static_cast<std::uint64_t>(nanoseconds)); }
  void flag(bool value) { number(value ? 1 : 0); }
  void text(std::string_view value);
  void chain(const ChainValue& value);
  void ranges(const Ranges& value);

  std::string sealed() &&;

 private:
  std::string bytes_;
};

// Throws FormatError for anything that an Encoder of this kind and version did not write.
class Decoder {
 public:
  Decoder(std::string_view file, std::string_view kind, unsigned version);

  std::uint64_t number();
  std::int64_t time() { return static_cast<std::int64_t>(number()); }
  bool flag() { return number() != 0; }
  std::string text();
  ChainValue chain();
  Ranges ranges();
  Digest digest();
  // The length of a list, which the rest of the file must have room for.
  std::size_t count(std::size_t bytes_each);

 private:
  std::string_view take(std::size_t bytes);

  std::string_view rest_;
};

}  // namespace blobcheck::state
