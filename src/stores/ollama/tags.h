#pragma once

#include <string>
#include <vector>

#include "stores/builder.h"
#include "stores/ollama/names.h"

namespace blobcheck::stores::ollama {

// A file <host>/<namespace>/<model>/<tag>, under manifests/ or manifests-v2/.
struct Tag {
  StorePath path;
  ModelName name;
  std::string model;  // The name that reports use.
  bool is_v2 = false;
};

// Finds the tags of both trees, adds their models, and notes the litter among them.
std::vector<Tag> find_tags(Builder& builder);

}  // namespace blobcheck::stores::ollama
