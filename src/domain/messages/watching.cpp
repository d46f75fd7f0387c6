#include "domain/messages/watching.h"

#include "base/shell.h"
#include "base/units.h"
#include "domain/messages/wording.h"

namespace blobcheck::about_watching {
namespace {

using report::words_for;

std::string words(Plain fact) {
  switch (fact) {
    case Plain::not_read_yet:
      return "the watch has not read it yet";
    case Plain::being_written:
      return "it is still being written";
    case Plain::wrong_but_being_written:
      return "it does not match its digest, but a program still has it open for writing";
    case Plain::no_verdict_in_time:
      return "there was no verdict within the --deadline";
    case Plain::too_many_opens:
      return "too many opens were waiting to hold one more";
    case Plain::replaced_while_open_waited:
      return "the file that the open found did not verify, and has since been moved or replaced";
    case Plain::store_is_here:
      return "the store is there now, and is being checked";
    case Plain::store_is_gone:
      return "the store is gone; it is watched again once it comes back";
    case Plain::task_failed:
      return "a piece of work failed for a reason that blobcheck did not foresee; it is tried "
             "again";
    case Plain::guard_needs_linux:
      return "--guard needs Linux, where a program can hold another's opens; leave it out, and the "
             "watch still checks each blob as it arrives";
    case Plain::log_is_not_read:
      return "nothing reads the watch's output, so lines are being dropped; the watch goes on";
  }
  return {};
}

std::string words(const CannotGuard& fact) {
  return fmt::format(
      "cannot guard: {}; --guard needs Linux's fanotify and CAP_SYS_ADMIN, so run it as root or as "
      "blobcheck-watch.service, or leave out --guard",
      fact.error.text);
}

std::string words(const Unguarded& fact) {
  return words_for(fact.cause) + "; opens there go ahead unchecked";
}

std::string words(const Polled& fact) {
  return fmt::format("{}, so {} is looked at every few seconds instead",
                     fact.is_at_limit ? "the limit of watches is reached (raise fs.inotify."
                                        "max_user_watches or max_user_instances)"
                                      : "a network or FUSE mount does not tell of every change",
                     fact.place);
}

std::string words(const WillTryAgain& fact) {
  return words_for(std::vector{Action{fact.failed, fact.cause}}) +
         "; trying again, with growing pauses";
}

std::string words(const NoSuchModelYet& fact) {
  return fmt::format("no store has the model {} yet; it is watched once it arrives", fact.name);
}

std::string words(const Advice& fact) {
  const std::string note = words_for(fact.step.note);
  const std::string command = shell_line(fact.step.command);
  return fmt::format("what to do: {}{}{}", note, note.empty() || command.empty() ? "" : " ",
                     command);
}

std::string words(const LinesDropped& fact) {
  return fmt::format("dropped {} while nothing read them", counted(fact.count, "line"));
}

std::string words(const Topic& topic) {
  return std::visit([](const auto& fact) { return words(fact); }, topic);
}

}  // namespace
}  // namespace blobcheck::about_watching

std::optional<std::string> blobcheck::report::words_about_watching(const Message& message) {
  const auto* const topic = message.about<about_watching::Topic>();
  return topic != nullptr ? std::optional(about_watching::words(*topic)) : std::nullopt;
}
