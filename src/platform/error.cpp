#include "platform/error.h"

namespace blobcheck::platform {

std::string_view verb_for(Operation operation) {
  switch (operation) {
    case Operation::open:
      return "open";
    case Operation::open_as_directory:
      return "use a symlink or a file as the directory";
    case Operation::enter:
      return "enter";
    case Operation::follow:
      return "follow";
    case Operation::examine:
      return "examine";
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
      return "create the symlink";
    case Operation::make_hard_link:
      return "create the hard link";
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

Error::Error(Operation operation, const Path& path, const SystemError& cause)
    : Error(fmt::format("cannot {} {}: {}", verb_for(operation), path,
                        cause.kind == ErrorKind::in_use
                            ? "another program has it open, such as a virus scanner or Ollama; "
                              "wait for the scan or stop Ollama, then run this again"
                            : cause.text),
            cause) {}

std::string sync_refused_warning(const Path& store) {
  return fmt::format(
      "some blobs in {} could not be synced to the disk, because that needs write access to them. "
      "They were checked, but the next check will read them again",
      store);
}

std::string explain_error(ErrorKind kind, std::string system_text, System system) {
  if (kind == ErrorKind::placeholder) {
    return "it is a cloud placeholder, and blobcheck does not download those; to check it, keep "
           "it downloaded on this device";
  }
  if (kind == ErrorKind::not_permitted && system == System::macos) {
    system_text +=
        "; unless the file is locked, macOS's privacy protection denied it: add your terminal, or "
        "blobcheck for a launchd job, to Full Disk Access in System Settings, Privacy & Security";
  }
  return system_text;
}

}  // namespace blobcheck::platform
