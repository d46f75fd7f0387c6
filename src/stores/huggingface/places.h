#pragma once

#include <vector>
#include "stores/kind.h"

// Where huggingface_hub, and the programs that share its layout, keep their files.
namespace blobcheck::stores::huggingface {

constexpr std::string_view kHomePlace = ".cache/huggingface/hub";

std::vector<Place> usual_places();
Path token_file();

}  // namespace blobcheck::stores::huggingface
