#include "domain/messages/sealing.h"

#include "domain/messages/wording.h"

namespace blobcheck::about_sealing {
namespace {

std::string words(Plain fact) {
  switch (fact) {
    case Plain::is_store:
      return "it is a store, which has digests of its own";
    case Plain::is_partial:
      return "it is an unfinished download";
    case Plain::is_named_by_digest:
      return "its name is its digest";
    case Plain::is_link_to_directory:
      return "it is a symlink to a directory, so seal it by its own path";
    case Plain::changed_under_other_list:
      return "it is changed or absent, and another list than this SHA256SUMS has its digest";
    case Plain::list_is_link:
      return "it is a link, and what that leads to is not this directory's to change";
    case Plain::list_changed_meanwhile:
      return "another program changed it meanwhile; run this again";
  }
  return {};
}

std::string words(const NoDirectory& fact) {
  return fmt::format("{} is not a directory; name the directory that holds the files", fact.path);
}

std::string words(const LiesInStore& fact) {
  return fmt::format("this is in the {} store {}, which has digests of its own", fact.kind,
                     fact.store);
}

std::string words(const UnusableList& fact) {
  return fmt::format("{}: {}", fact.list, report::words_for(fact.cause));
}

std::string words(const Topic& topic) {
  return std::visit([](const auto& fact) { return words(fact); }, topic);
}

}  // namespace
}  // namespace blobcheck::about_sealing

std::optional<std::string> blobcheck::report::words_about_sealing(const Message& message) {
  const auto* const topic = message.about<about_sealing::Topic>();
  return topic != nullptr ? std::optional(about_sealing::words(*topic)) : std::nullopt;
}
