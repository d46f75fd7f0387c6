#include "domain/messages/wording.h"

#include <array>

#include "base/text.h"

namespace blobcheck::report {
namespace {

std::string_view lead_of(Action::Kind kind) {
  if (kind == Action::Kind::not_repaired) {
    return "not repaired: ";
  }
  return kind == Action::Kind::not_moved ? "not moved: " : "";
}

}  // namespace

std::string words_for(const Message& message) {
  if (!message.empty()) {
    return message;
  }
  if (const Verbatim* const verbatim = message.as<Verbatim>()) {
    return verbatim->text;
  }
  for (const auto words_about :
       {words_about_blobs, words_about_stores, words_about_files, words_about_repair,
        words_about_network, words_about_state, words_about_calls, words_about_formats,
        words_about_models, words_about_sealing, words_about_healing, words_about_watching}) {
    if (auto words = words_about(message)) {
      return std::move(*words);
    }
  }
  return {};
}

std::string words_for(const std::vector<Action>& actions) {
  std::vector<std::string> parts;
  parts.reserve(actions.size());
  for (const Action& action : actions) {
    parts.push_back(std::string(lead_of(action.kind)) + words_for(action.detail));
  }
  return join(parts, "; ");
}

std::string words_for(FileType type) {
  constexpr std::array<const char*, 5> kWords{"a file", "a directory", "a link", "a pipe",
                                              "a device or socket"};
  return kWords.at(static_cast<std::size_t>(type));
}

}  // namespace blobcheck::report
