#include "domain/provenance.h"

#include "base/escape.h"
#include "base/text.h"

namespace blobcheck {

std::string Provenance::text() const {
  return join({hub, percent_encoded(project), percent_encoded(revision), percent_encoded(file)},
              ":");
}

std::optional<Provenance> Provenance::parse(std::string_view text) {
  const auto parts = split(text, ':');
  if (parts.size() != 4 || parts[0].empty() || parts[1].empty()) {
    return std::nullopt;
  }
  return Provenance{std::string(parts[0]), percent_decoded(parts[1]), percent_decoded(parts[2]),
                    percent_decoded(parts[3])};
}

}  // namespace blobcheck
