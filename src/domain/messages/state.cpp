#include "domain/messages/state.h"

#include "domain/messages/wording.h"

namespace blobcheck::about_state {
namespace {

std::string_view cause_of(Flaw flaw) {
  switch (flaw) {
    case Flaw::damaged:
      return "it is damaged";
    case Flaw::other_version:
      return "another version of blobcheck wrote it";
    case Flaw::not_ours:
      return "it is damaged or not blobcheck's, so it is left alone; delete it if it is not yours";
  }
  return {};
}

std::string words(const Unusable& fact) {
  return fmt::format("cannot use {}: {}", fact.file, cause_of(fact.flaw));
}

std::string words(const StampsAreReadOnly& fact) {
  return fmt::format("cannot write to {}, so its stamps are not used", fact.directory);
}

std::string words(const Topic& topic) {
  return std::visit([](const auto& fact) { return words(fact); }, topic);
}

}  // namespace
}  // namespace blobcheck::about_state

std::optional<std::string> blobcheck::report::words_about_state(const Message& message) {
  const auto* const topic = message.about<about_state::Topic>();
  return topic != nullptr ? std::optional(about_state::words(*topic)) : std::nullopt;
}
