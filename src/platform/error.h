#pragma once

#include "base/system.h"
#include "domain/failure.h"
#include "domain/messages/files.h"

namespace blobcheck::platform {

// A failed call on a file.
class Error : public Failure {
 public:
  Error(about_files::Operation operation, Path path, const SystemError& cause)
      : Error(about_files::CallFailed{operation, std::move(path), cause}, cause) {}
  Error(Message message, SystemError cause)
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

}  // namespace blobcheck::platform
