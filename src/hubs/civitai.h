#pragma once

#include <optional>

#include "formats/json.h"
#include "hubs/hub.h"

namespace blobcheck::hubs::civitai {

Hub hub();

// The files of a model version, without those that lack an id or a plain name. Nothing if `version`
// is no such thing.
std::optional<PublishedFiles> parse_version(const formats::JsonValue& version);

}  // namespace blobcheck::hubs::civitai
