#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/path.h"
#include "base/system.h"
#include "domain/failure.h"
#include "domain/system_error.h"

namespace blobcheck::platform {

enum class Operation : std::uint8_t {
  open,
  open_as_directory,
  enter,
  follow,
  examine,
  list,
  read,
  read_back,
  create,
  write,
  resize,
  sync,
  touch,
  set_owner,
  set_mode,
  make_symlink,
  make_hard_link,
  move,
  move_to,
  replace,
  remove,
  lock,
  write_report,
  watch,
  guard,
};

// What follows "cannot" in a message.
std::string_view verb_for(Operation operation);

// A failed call on a file.
class Error : public Failure {
 public:
  // "cannot read PATH: Input/output error".
  Error(Operation operation, const Path& path, const SystemError& cause);
  Error(std::string message, SystemError cause)
      : Failure(std::move(message)), cause_(std::move(cause)) {}

  [[nodiscard]] const SystemError& cause() const { return cause_; }
  [[nodiscard]] ErrorKind kind() const { return cause_.kind; }

 private:
  SystemError cause_;
};

// The error that this system usually gives for that kind. For `other`, an invalid argument.
SystemError usual_error(ErrorKind kind);

// The system's words for an error, or better ones where those would send the user the wrong way.
std::string explain_error(ErrorKind kind, std::string system_text, System system = kThisSystem);

// The warning for a store in which some blobs could not be synced.
std::string sync_refused_warning(const Path& store);

}  // namespace blobcheck::platform
