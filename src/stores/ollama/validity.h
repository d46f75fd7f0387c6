#pragma once

#include <string_view>

#include "stores/manifest.h"

// Which manifests Ollama can use, and uses as their writer meant.
namespace blobcheck::stores::ollama {

constexpr std::string_view kListType = "application/vnd.ollama.manifest.list.v2+json";

std::string_view role_of(const Descriptor& layer);

// Without what Ollama ignores in it. Throws InvalidMetadata.
Manifest as_ollama_reads_it(Manifest manifest, bool is_v2);

bool reads_as_manifest(std::string_view bytes);

}  // namespace blobcheck::stores::ollama
