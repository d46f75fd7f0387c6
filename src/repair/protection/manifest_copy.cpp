#include "repair/protection/manifest_copy.h"

#include "state/envelope.h"

namespace blobcheck::repair {
namespace {

constexpr std::string_view kManifestCopyKind = "manifest-copy";
constexpr unsigned kManifestCopyVersion = 1;

}  // namespace

std::string encode_manifest_copy(const StorePath& place, std::string_view bytes) {
  state::Encoder encoder(kManifestCopyKind, kManifestCopyVersion);
  encoder.text(place.text());
  encoder.text(bytes);
  return std::move(encoder).sealed();
}

std::optional<std::string> decode_manifest_copy(std::string_view file, const StorePath& place) {
  try {
    state::Decoder decoder(file, kManifestCopyKind, kManifestCopyVersion);
    return decoder.text() == place.text() ? std::optional(decoder.text()) : std::nullopt;
  } catch (const state::FormatError&) {
    return std::nullopt;
  }
}

}  // namespace blobcheck::repair
