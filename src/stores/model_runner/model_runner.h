#pragma once

#include <string>
#include <string_view>

#include "stores/builder.h"

// Docker Model Runner: models.json names each model's manifest, and a bundle has what is loaded.
namespace blobcheck::stores::model_runner {

// The blobs and the manifests must have been added before.
void read_models(Builder& builder);

// Equal for the spellings that `docker model` takes for one tag or ID.
std::string model_key(std::string_view name);

}  // namespace blobcheck::stores::model_runner
