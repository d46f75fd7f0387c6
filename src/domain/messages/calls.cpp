#include "domain/messages/calls.h"

#include "base/text.h"
#include "domain/messages/wording.h"

namespace blobcheck::about_calls {
namespace {

using report::words_for;

std::string words(Plain fact) {
  switch (fact) {
    case Plain::store_is_empty:
      return "This store is empty. If you have models, they are somewhere else: a service has "
             "settings of its own, and may keep them in another directory.";
    case Plain::store_not_listed:
      return "the run ended before all its files were listed";
    case Plain::store_hangs:
      return "the run ended while the system had not answered: is its drive or mount alive? A file "
             "that it was just moving or repairing may not be listed";
    case Plain::out_of_memory:
      return "there is not enough memory to check it; raise the limit, or use fewer --jobs";
    case Plain::max_age_needs_quick:
      return "--max-age has no effect without --quick";
    case Plain::purge_needs_yes:
      return "purge deletes for good, and there is no terminal to ask on; say --yes";
    case Plain::purge_was_declined:
      return "nothing was deleted";
    case Plain::file_system_hangs:
      return "its file system did not answer in time";
  }
  return {};
}

std::string words(const UnknownModel& fact) {
  return fmt::format("there is no model '{}' in {}, which has {}", fact.name,
                     some_of(fact.stores, 3),
                     fact.known.empty() ? "none" : some_of(fact.known, 12));
}

std::string words(const BadSource& fact) {
  return "--from: " +
         (fact.cause.empty() ? fact.path.string() + " does not exist" : words_for(fact.cause));
}

std::string words(const DirectReadsRefused& fact) {
  return fmt::format(
      "the file system of {} refuses direct reads or answers them from its own cache, so its blobs "
      "may not have come from the disk",
      fact.store);
}

std::string words(const StateProblem& fact) {
  return words_for(fact.cause) + " (saved state only saves time; the verdict stands)";
}

std::string words(const NoReport& fact) {
  return fmt::format("{} is no blobcheck report: {}", fact.path, fact.cause);
}

std::string words(const ReportNotWritten& fact) {
  return fmt::format("cannot write the report {}: {}", fact.path, words_for(fact.cause));
}

std::string words(const WouldReplace& fact) {
  return fmt::format("it would replace {}; choose another name", words_for(fact.type));
}

std::string words(const WouldReplaceInStore& fact) {
  return fmt::format(
      "it would replace a file of the store {} that is no blobcheck report; choose another name",
      fact.store);
}

std::string words(const Topic& topic) {
  return std::visit([](const auto& fact) { return words(fact); }, topic);
}

}  // namespace
}  // namespace blobcheck::about_calls

std::optional<std::string> blobcheck::report::words_about_calls(const Message& message) {
  const auto* const topic = message.about<about_calls::Topic>();
  return topic != nullptr ? std::optional(about_calls::words(*topic)) : std::nullopt;
}
