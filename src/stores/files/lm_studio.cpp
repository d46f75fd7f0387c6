#include "stores/files/lm_studio.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"
#include "platform/file.h"
#include "platform/process.h"

namespace blobcheck::stores::files {
namespace {

constexpr std::string_view kOlderLmStudioPlace = ".cache/lm-studio/models";

}  // namespace

std::vector<Place> usual_places_of_lm_studio() {
  const Path home = platform::home_directory().value_or("/");
  return {{StorePath(kLmStudioPlace).under(home)}, {StorePath(kOlderLmStudioPlace).under(home)}};
}

std::vector<Place> places_in_lm_studio_settings(const Path& home) {
  std::vector<Place> places;
  std::vector<Path> directories{StorePath(kLmStudioPlace).parent().under(home),
                                StorePath(kOlderLmStudioPlace).parent().under(home)};
  const std::string pointer =
      platform::read_if_possible(home / ".lmstudio-home-pointer", 4 * kKiB).value_or("");
  if (const Path moved(std::string{trimmed(pointer)}); moved.is_absolute()) {
    directories.push_back(moved);
    places.push_back(
        {.path = moved / "models", .variable = "LM Studio's home pointer", .named_parent = moved});
  }
  for (const Path& directory : directories) {
    const auto text = platform::read_if_possible(directory / "settings.json", kMiB);
    const auto settings = nlohmann::json::parse(text.value_or("{}"), nullptr, false);
    if (const auto chosen = settings.find("downloadsFolder");
        chosen != settings.end() && chosen->is_string()) {
      if (Path path(chosen->get<std::string>()); path.is_absolute()) {
        places.push_back(
            {.path = std::move(path), .variable = "LM Studio's models directory setting"});
      }
    }
  }
  return places;
}

}  // namespace blobcheck::stores::files
