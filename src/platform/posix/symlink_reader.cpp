#include "platform/symlink_reader.h"

#include "base/store_path.h"
#include "platform/error.h"
#include "platform/paths.h"
#include "platform/posix/calls.h"

namespace blobcheck::platform {

SymlinkReader::SymlinkReader(Path directory) : path_(std::move(directory)) {
  try {
    directory_ = Directory::open(path_);
  } catch (const Error&) {
    // Its symlinks may be readable all the same.
  }
}

const SymlinkReader::Destination* SymlinkReader::destination_of(const std::string& name) {
  const auto target = directory_ ? directory_->link_target(name) : link_target(path_ / name);
  if (!target) {
    return nullptr;
  }
  const std::string_view text = target->native();
  const std::string_view last_name = text.substr(text.rfind('/') + 1);
  const std::string_view way = text.substr(0, text.size() - last_name.size());
  const bool ends_plainly = is_plain_name(last_name);
  if (ends_plainly && way == last_way_) {
    last_.name = last_name;
    return &last_;
  }
  const Path whole = absolute_path(starts_at_root(*target) ? *target : path_ / *target);
  last_ = {resolved_path(whole.parent_path()), whole.filename().string()};
  last_way_ = ends_plainly ? std::optional(std::string(way)) : std::nullopt;
  return &last_;
}

}  // namespace blobcheck::platform
