#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "base/store_path.h"
#include "domain/message.h"

// Why `seal` left a file or a directory as it is.
namespace blobcheck::about_sealing {

enum class Plain : std::uint8_t {
  is_store,
  is_partial,
  is_named_by_digest,
  is_link_to_directory,
  changed_under_other_list,
  list_is_link,
  list_changed_meanwhile,
};

struct NoDirectory {
  Path path;
  bool operator==(const NoDirectory&) const = default;
};

struct LiesInStore {
  Path store;
  std::string kind;
  bool operator==(const LiesInStore&) const = default;
};

struct UnusableList {
  StorePath list;
  Message cause;
  bool operator==(const UnusableList&) const = default;
};

using Topic = std::variant<Plain, NoDirectory, LiesInStore, UnusableList>;
Topic topic_of(const auto&);

}  // namespace blobcheck::about_sealing
