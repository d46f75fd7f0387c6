#pragma once

#include <optional>
#include <string>

#include "domain/inventory.h"
#include "engine/outcome.h"
#include "hubs/hub.h"
#include "verify/examination.h"

namespace blobcheck::origin {

// A plain file, and what reading it has shown.
struct LocalFile {
  StorePath path;
  std::optional<ModelFormat> format;  // Nothing for a file that is no model.
  // Nothing if it is absent. A listed file that is damaged has its list's digest, and no `seen`.
  std::optional<Digest> digest;
  std::optional<verify::Examination> seen;
  bool may_send_hash = true;  // False if its store leaves no doubt about its hub.

  [[nodiscard]] bool is_model() const { return format && format != ModelFormat::companion; }
};

// What a file is to its publisher.
struct Identity {
  enum class Result : std::uint8_t {
    published,
    outdated,
    edited,
    damaged,
    differs,
    unknown,  // No publisher that could be asked has it.
    failed,   // A publisher that may have it did not answer.
  };

  Result result = Result::unknown;
  std::optional<hubs::PublishedFile> file;  // For the first five.
  std::string detail;                       // A message for all but `published` and `damaged`.
  bool needs_plain_http = false;

  [[nodiscard]] bool has_published_bytes() const { return result <= Result::outdated; }
};

using Result = Identity::Result;

// "org/name at 32d332d".
inline std::string describe(const Provenance& where) {
  return hubs::hub_named(where.hub)->describe(where);
}

}  // namespace blobcheck::origin
