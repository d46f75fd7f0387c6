#include "stores/files/sidecars/readers.h"

namespace blobcheck::stores::files::sidecars {

std::optional<Published> read_stability_matrix(std::string_view bytes, const Subject& file) {
  const auto digest = sha256_in(parse_sidecar(bytes)["Hashes"]["SHA256"].text);
  if (digest && file.shares_stem) {
    throw InvalidMetadata("it names no file, and its own name fits more than one");
  }
  return digest ? std::optional(Published{*digest}) : std::nullopt;
}

}  // namespace blobcheck::stores::files::sidecars
