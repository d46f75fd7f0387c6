#include "stores/ollama/desktop_app.h"

#include <nlohmann/json.hpp>

#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "platform/directory.h"
#include "platform/error.h"
#include "platform/process.h"

namespace blobcheck::stores::ollama {
namespace {

// Empty if it cannot be read.
std::string start_of_server_log(const Path& home) {
  try {
    const Path directory = kIsWindows ? platform::user_state_directory().value_or(home) / "Ollama"
                                      : home / ".ollama" / "logs";
    return platform::Directory::open(directory).read_start("server.log", 64 * kKiB).value_or("");
  } catch (const platform::Error&) {
    return {};
  }
}

}  // namespace

std::optional<std::string> place_in_server_log(std::string_view log) {
  constexpr std::string_view kKey = " OLLAMA_MODELS:";
  for (const std::string_view line : split(log, '\n')) {
    const std::size_t key = line.find(kKey, line.find("server config"));
    if (key == std::string_view::npos) {
      continue;
    }
    // The value may have spaces. The next variable is one of Ollama's too, since they are sorted.
    const std::string_view rest = line.substr(key + kKey.size());
    const std::size_t end = rest.find(" OLLAMA_");
    // Go quotes as JSON does, but for control characters.
    const auto value =
        nlohmann::json::parse(fmt::format("\"{}\"", rest.substr(0, end)), nullptr, false);
    if (end != std::string_view::npos && value.is_string()) {
      return value.get<std::string>();
    }
  }
  return std::nullopt;
}

std::vector<Place> places_of_desktop_app(const Path& home) {
  const Path place = place_in_server_log(start_of_server_log(home)).value_or("");
  if (!place.is_absolute()) {
    return {};
  }
  return {{.path = place, .variable = "the Ollama app's Model location"}};
}

}  // namespace blobcheck::stores::ollama
