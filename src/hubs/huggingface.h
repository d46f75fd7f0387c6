#pragma once

#include <optional>

#include "formats/json.h"
#include "hubs/hub.h"

namespace blobcheck::hubs::huggingface {

Hub hub();

// One of a revision's `siblings`, or an entry of its tree. Nothing for a directory, or for a path
// that could lead out of one.
std::optional<PublishedFile> parse_file(const formats::JsonValue& entry,
                                        const Provenance& revision);

}  // namespace blobcheck::hubs::huggingface
