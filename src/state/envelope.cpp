#include "state/envelope.h"

#include <fmt/core.h>

#include "hash/sha256.h"

namespace blobcheck::state {
namespace {

constexpr std::size_t kChecksumDigits = 64;

std::string first_line(std::string_view kind, unsigned version) {
  return fmt::format("{}{}\n", signature_of(kind), version);
}

void append_little_endian(std::string& bytes, std::uint64_t value, std::size_t width) {
  for (std::size_t i = 0; i < width; ++i) {
    bytes += static_cast<char>(value >> (8 * i));
  }
}

std::uint64_t from_little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    value |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  }
  return value;
}

}  // namespace

std::string signature_of(std::string_view kind) {
  return fmt::format("blobcheck {} ", kind);
}

Encoder::Encoder(std::string_view kind, unsigned version) : bytes_(first_line(kind, version)) {}

void Encoder::number(std::uint64_t value) {
  append_little_endian(bytes_, value, sizeof value);
}

void Encoder::text(std::string_view value) {
  number(value.size());
  bytes_ += value;
}

void Encoder::chain(const ChainValue& value) {
  for (const std::uint32_t word : value) {
    append_little_endian(bytes_, word, sizeof word);
  }
}

void Encoder::ranges(const Ranges& value) {
  number(value.size());
  for (const ByteRange& range : value) {
    number(range.offset);
    number(range.length);
  }
}

std::string Encoder::sealed() && {
  bytes_ += hash::sha256(bytes_).hex;
  return std::move(bytes_);
}

Decoder::Decoder(std::string_view file, std::string_view kind, unsigned version) {
  if (file.size() < kChecksumDigits) {
    throw FormatError();
  }
  rest_ = file.substr(0, file.size() - kChecksumDigits);
  if (hash::sha256(rest_).hex != file.substr(rest_.size())) {
    throw FormatError();
  }
  const std::string line = first_line(kind, version);
  if (!rest_.starts_with(line)) {
    throw FormatError(Flaw::other_version);
  }
  rest_.remove_prefix(line.size());
}

std::string_view Decoder::take(std::size_t bytes) {
  if (bytes > rest_.size()) {
    throw FormatError();
  }
  const std::string_view taken = rest_.substr(0, bytes);
  rest_.remove_prefix(bytes);
  return taken;
}

std::uint64_t Decoder::number() {
  return from_little_endian(take(sizeof(std::uint64_t)));
}

std::size_t Decoder::count(std::size_t bytes_each) {
  const std::uint64_t length = number();
  if (length > rest_.size() / bytes_each) {
    throw FormatError();
  }
  return length;
}

std::string Decoder::text() {
  return std::string(take(number()));
}

ChainValue Decoder::chain() {
  ChainValue value{};
  for (std::uint32_t& word : value) {
    word = static_cast<std::uint32_t>(from_little_endian(take(sizeof word)));
  }
  return value;
}

Ranges Decoder::ranges() {
  Ranges value(count(sizeof(ByteRange)));
  for (ByteRange& range : value) {
    range.offset = number();
    range.length = number();
  }
  return value;
}

Digest Decoder::digest() {
  auto value = Digest::parse(text());
  if (!value) {
    throw FormatError();
  }
  return std::move(*value);
}

}  // namespace blobcheck::state
