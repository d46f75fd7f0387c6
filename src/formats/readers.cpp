#include "formats/readers.h"

#include <fmt/core.h>

#include "base/units.h"

namespace blobcheck::formats {

std::string_view take_bytes(Cursor& cursor, std::size_t count) {
  const std::string_view bytes = cursor.ahead(count);
  if (bytes.size() < count) {
    const std::uint64_t size = cursor.file().size;
    throw EarlyAnswer{cursor.position() + count > size ? ends_in_header(size) : unknown()};
  }
  cursor.skip(count);
  return bytes.substr(0, count);
}

Structure unknown() {
  return {.shape = Structure::Shape::unknown};
}

Structure intact(std::uint64_t size) {
  return {.shape = Structure::Shape::intact, .declared_size = size};
}

Structure malformed(std::string fault) {
  return {.shape = Structure::Shape::malformed, .fault = std::move(fault), .is_unloadable = true};
}

Structure truncated(std::string fault, std::optional<std::uint64_t> declared) {
  return {.shape = Structure::Shape::truncated,
          .fault = std::move(fault),
          .is_unloadable = true,
          .declared_size = declared};
}

Structure cut_short(std::uint64_t size, std::optional<std::uint64_t> declared) {
  if (!declared) {
    return truncated(fmt::format("the file is truncated: it ends after {}, before its last tensor",
                                 format_size(size)));
  }
  return truncated(
      fmt::format("the file is truncated: it is {} short of the {} that its header declares",
                  format_size(*declared - size), format_size(*declared)),
      declared);
}

Structure ends_in_header(std::uint64_t size) {
  return truncated("the file ends inside its header, after " + counted(size, "byte"));
}

Structure oversized(std::uint64_t size, std::uint64_t declared) {
  return {.shape = Structure::Shape::oversized,
          .fault = fmt::format("the file is {} longer than the {} that its header declares",
                               format_size(size - declared), format_size(declared)),
          .is_unloadable = true,
          .declared_size = declared};
}

Structure damaged_header(std::string_view problem) {
  return malformed(fmt::format("its header is corrupt: {}", problem));
}

Structure nested_too_deeply(std::size_t limit) {
  return perhaps_loadable(
      damaged_header(fmt::format("it is nested deeper than the limit of {} levels", limit)));
}

Structure bad_tensor(std::string_view name, std::string_view problem) {
  return damaged_header(fmt::format("the tensor \"{}\" {}", name, problem));
}

Structure overlapping(std::string_view first, std::string_view second) {
  return damaged_header(fmt::format(R"(the tensors "{}" and "{}" overlap)", first, second));
}

Structure perhaps_loadable(Structure structure) {
  structure.is_unloadable = false;
  return structure;
}

Structure impossible(const Claim& claim) {
  return damaged_header(fmt::format("it claims {}{}, which is impossible for this file", claim.lead,
                                    counted(claim.count, claim.unit)));
}

Structure unmet(const Claim& claim, std::uint64_t header_end, std::uint64_t size) {
  if (header_end > kMaxHeaderBytes) {
    return impossible(claim);
  }
  return truncated(fmt::format("{}, with no room for {}{}", ends_in_header(size).fault, claim.lead,
                               counted(claim.count, claim.unit)));
}

}  // namespace blobcheck::formats
