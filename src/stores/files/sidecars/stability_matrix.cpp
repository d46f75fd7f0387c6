#include "stores/files/sidecars/readers.h"

namespace blobcheck::stores::files::sidecars {

std::optional<Published> read_stability_matrix(std::string_view bytes, const Subject& file) {
  const formats::JsonValue top = parse_sidecar(bytes);
  const auto digest = sha256_in(top["Hashes"]["SHA256"].text);
  if (digest && file.shares_stem) {
    throw InvalidMetadata("it names no file, and its own name fits more than one");
  }
  if (!digest) {
    return std::nullopt;
  }
  return Published{.digest = *digest,
                   .provenance = at_civitai(top["VersionId"], top["RemoteFileId"]),
                   .tensor_data_hash = tensor_data_hash_in(top["Hashes"])};
}

std::vector<Provenance> identify_by_stability_matrix(std::string_view bytes, const Subject& file) {
  const formats::JsonValue top = parse_sidecar(bytes);
  const formats::JsonValue unknown;
  if (auto where = at_civitai(top["VersionId"], file.shares_stem ? unknown : top["RemoteFileId"])) {
    return {std::move(*where)};
  }
  return {};
}

}  // namespace blobcheck::stores::files::sidecars
