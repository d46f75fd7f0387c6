#pragma once

#include <cstdint>
#include <variant>

#include "base/path.h"
#include "domain/message.h"

// Why saved state could not be used.
namespace blobcheck::about_state {

enum class Flaw : std::uint8_t { damaged, other_version, not_ours };

struct Unusable {
  Path file;
  Flaw flaw;
  bool operator==(const Unusable&) const = default;
};

struct StampsAreReadOnly {
  Path directory;
  bool operator==(const StampsAreReadOnly&) const = default;
};

using Topic = std::variant<Unusable, StampsAreReadOnly>;
Topic topic_of(const auto&);

}  // namespace blobcheck::about_state
