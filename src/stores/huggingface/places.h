#pragma once

#include <string>

#include "stores/kind.h"

// Where huggingface_hub, and the programs that share its layout, keep their files.
namespace blobcheck::stores::huggingface {

constexpr const char* kHomePlace = ".cache/huggingface/hub";

Places usual_places();
std::string token_file();

}  // namespace blobcheck::stores::huggingface
