#include "platform/directory.h"

#include "platform/error.h"
#include "platform/ownership.h"
#include "platform/process.h"

namespace blobcheck::platform {
namespace {

constexpr std::string_view kDraftPrefix = ".draft-";

}  // namespace

Path Directory::path_to(std::string_view name) const {
  return path() / Path(std::string(name));
}

Directory Directory::make_own_child(const std::string& name, Durability durability) const {
  Directory made = make_child(name, Durability::cached);
  give_to_owner_if_unused(made);
  share_if_harmless(made);
  if (durability == Durability::synced) {
    sync();
  }
  return made;
}

std::optional<std::string> Directory::read(const std::string& name, std::uint64_t limit) const {
  const auto file = open_regular(name);
  return file ? file->read_all(limit) : std::nullopt;
}

std::optional<std::string> Directory::read_start(const std::string& name, std::size_t bytes) const {
  const auto file = open_regular(name);
  if (!file) {
    return std::nullopt;
  }
  std::string start(bytes, '\0');
  start.resize(file->read(std::as_writable_bytes(std::span(start)), 0));
  return start;
}

void Directory::publish(const std::string& name, std::string_view bytes, Durability durability,
                        Replacement replacement) const {
  const std::string draft = std::string(kDraftPrefix) + random_name();
  try {
    const File file = create(draft);
    if (const auto old = replacement == Replacement::keeps_access ? info(name) : std::nullopt) {
      inherit_access(file, info(), old);
    }
    file.write(std::as_bytes(std::span(bytes)), 0);
    if (durability == Durability::synced) {
      file.sync();
    }
    move_over(draft, *this, name);
  } catch (const Error& error) {
    discard(draft);
    throw Error(Operation::write, path_to(name), error.cause());
  }
  if (durability == Durability::synced) {
    sync();
  }
}

bool Directory::is_draft_name(std::string_view name) {
  return name.starts_with(kDraftPrefix) && name.size() == kDraftPrefix.size() + 16 &&
         name.find_first_not_of("0123456789abcdef", kDraftPrefix.size()) == std::string_view::npos;
}

void Directory::remove_tree(const std::string& name) const {
  const auto found = info(name);
  if (!found) {
    return;
  }
  if (found->type != FileType::directory) {
    remove(name);
    return;
  }
  if (const auto inner = child(name)) {
    for (const Entry& entry : inner->list()) {
      inner->remove_tree(entry.name);
    }
  }
  remove_directory(name);
}

}  // namespace blobcheck::platform
