#pragma once

#include <string_view>
#include <vector>

#include "stores/kind.h"

// Where LM Studio keeps its models.
namespace blobcheck::stores::files {

constexpr std::string_view kLmStudioPlace = ".lmstudio/models";

std::vector<Place> usual_places_of_lm_studio();
std::vector<Place> places_in_lm_studio_settings(const Path& home);

}  // namespace blobcheck::stores::files
