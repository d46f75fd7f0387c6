#include "domain/messages/files.h"

#include "base/system.h"
#include "domain/messages/wording.h"

namespace blobcheck::about_files {
namespace {

std::string_view verb_for(Operation operation) {
  switch (operation) {
    case Operation::open:
      return "open";
    case Operation::open_as_directory:
      return "use a link or a file as the directory";
    case Operation::enter:
      return "enter";
    case Operation::follow:
      return "follow";
    case Operation::look_at:
      return "look at";
    case Operation::list:
      return "list";
    case Operation::read:
      return "read";
    case Operation::read_back:
      return "read back";
    case Operation::create:
      return "create";
    case Operation::write:
      return "write";
    case Operation::resize:
      return "resize";
    case Operation::sync:
      return "sync";
    case Operation::touch:
      return "touch";
    case Operation::set_owner:
      return "set the owner of";
    case Operation::set_mode:
      return "set the mode of";
    case Operation::make_symlink:
      return "make the link";
    case Operation::link:
      return "link";
    case Operation::move:
      return "move";
    case Operation::move_to:
      return "move a file to";
    case Operation::replace:
      return "replace";
    case Operation::remove:
      return "delete";
    case Operation::lock:
      return "lock";
    case Operation::write_report:
      return "write the report";
    case Operation::watch:
      return "watch";
    case Operation::guard:
      return "guard";
  }
  return {};
}

std::string words(const CallFailed& fact) {
  return fmt::format("cannot {} {}: {}", verb_for(fact.operation), fact.path,
                     fact.error.kind == ErrorKind::in_use
                         ? "another program has it open, such as a virus scanner or Ollama; wait "
                           "for the scan or stop Ollama, then run this again"
                         : fact.error.text);
}

std::string words(const OutputFailed& fact) {
  return "cannot write to standard output: " + fact.error.text;
}

std::string words(const ForeignLink& fact) {
  return fmt::format(
      "{} does not follow the link {}: it belongs to {}, who may not {} {}; if you mean that "
      "place, name its real path",
      kIsWindows ? "an administrator" : "root", fact.link, fact.owner_name, fact.forbidden,
      fact.place);
}

std::string words(const PlantedHardLink& fact) {
  return fmt::format(
      "root does not read {}: it is a hard link, and a user who may not read it could have made "
      "it; if you trust it, use a copy",
      fact.path);
}

std::string words(const DirectoryOnOtherBranch& fact) {
  return fmt::format(
      "mergerfs does not move {} to {}, and its branches cannot be changed from here; run "
      "blobcheck where they can, or mount the pool with ignorepponrename=true",
      fact.file, fact.directory);
}

std::string words(const NameNotUsable& fact) {
  return fmt::format("cannot open {}: Windows does not take that for a file's name; rename it",
                     fact.path);
}

std::string words(const SyncRefused& fact) {
  return fmt::format(
      "some blobs in {} were not synced to the disk, since that takes opening them for writing; "
      "they were checked, but earn no stamp",
      fact.store);
}

std::string words(const Topic& topic) {
  return std::visit([](const auto& fact) { return words(fact); }, topic);
}

}  // namespace
}  // namespace blobcheck::about_files

std::optional<std::string> blobcheck::report::words_about_files(const Message& message) {
  const auto* const topic = message.about<about_files::Topic>();
  return topic != nullptr ? std::optional(about_files::words(*topic)) : std::nullopt;
}
