#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "base/path.h"
#include "domain/message.h"
#include "domain/system_error.h"

namespace blobcheck::about_files {

enum class Operation : std::uint8_t {
  open,
  open_as_folder,
  enter,
  look_at,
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
  make_link,
  link,
  move,
  move_to,
  replace,
  remove,
  lock,
  write_report,
};

struct CallFailed {
  Operation operation;
  Path path;
  SystemError error;
  bool operator==(const CallFailed&) const = default;
};

using Topic = std::variant<CallFailed>;
Topic topic_of(const auto&);

}  // namespace blobcheck::about_files
