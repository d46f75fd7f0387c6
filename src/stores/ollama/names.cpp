#include "stores/ollama/names.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace blobcheck::stores::ollama {

ModelName ModelName::parse(std::string_view typed) {
  if (const std::size_t scheme = typed.find("://"); scheme != std::string_view::npos) {
    typed.remove_prefix(scheme + 3);
  }
  ModelName name;
  const std::size_t colon = typed.find(':', typed.rfind('/') + 1);
  if (colon != std::string_view::npos) {
    name.tag = typed.substr(colon + 1);
    typed = typed.substr(0, colon);
  }
  const auto take_last_part = [&typed] {
    const std::size_t slash = typed.rfind('/');
    const std::string_view part = typed.substr(slash + 1);
    typed = typed.substr(0, slash == std::string_view::npos ? 0 : slash);
    return part;
  };
  name.model = take_last_part();
  if (!typed.empty()) {
    name.name_space = take_last_part();
  }
  if (!typed.empty()) {
    name.host = typed;
  }
  return name;
}

std::string ModelName::shown() const {
  if (lower_case(host) != kDefaultHost) {
    return fmt::format("{}/{}/{}:{}", host, name_space, model, tag);
  }
  if (lower_case(name_space) != "library") {
    return fmt::format("{}/{}:{}", name_space, model, tag);
  }
  return fmt::format("{}:{}", model, tag);
}

std::string ModelName::key() const {
  const std::string_view usual_host = lower_case(host) == kNewDefaultHost ? kDefaultHost : host;
  return lower_case(fmt::format("{}/{}/{}/{}", usual_host, name_space, model, tag));
}

bool is_valid(NamePart part, std::string_view text) {
  const auto is_word = [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || letter == '_';
  };
  const std::size_t longest = part == NamePart::host ? 350 : 80;
  return !text.empty() && text.size() <= longest && is_word(text.front()) &&
         std::all_of(text.begin(), text.end(), [&](char letter) {
           return is_word(letter) || letter == '-' ||
                  (letter == '.' && part != NamePart::name_space) ||
                  (letter == ':' && part == NamePart::host);
         });
}

std::optional<Digest> digest_of_blob_name(std::string_view name) {
  if (!name.starts_with("sha256-") && !name.starts_with("sha256:")) {
    return std::nullopt;
  }
  return Digest::from_hex(Algorithm::sha256, name.substr(7));
}

bool hides_from_ollama(const StorePath& tag) {
  return tag.text().starts_with("manifests/") &&
         tag.text().find(kEscapedColon) != std::string::npos;
}

std::string note_on_hidden_model(const std::string& model) {
  return fmt::format(
      "Ollama cannot run {} from this store, where the colon of its host is spelled {}. Copy it "
      "on with `blobcheck copy`, which restores the name.",
      model, kEscapedColon);
}

}  // namespace blobcheck::stores::ollama
