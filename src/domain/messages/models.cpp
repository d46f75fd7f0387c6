#include "domain/messages/models.h"

#include "base/shell.h"
#include "base/units.h"
#include "domain/messages/wording.h"

namespace blobcheck::about_models {
namespace {

using report::words_for;

std::string words(Plain fact) {
  switch (fact) {
    case Plain::looks_whole:
      return "its header fits its length, but with no digest its weights cannot be checked";
    case Plain::structure_unknown:
      return "it has no digest, and its format does not tell whether it is whole";
    case Plain::begins_with_zeros:
      return "it begins with zeros: a write was interrupted";
    case Plain::revision_is_empty:
      return "this revision has no file here: its download has only begun, or failed";
    case Plain::list_has_zeros:
      return "it has zero bytes in it: a write was interrupted, or it was saved as UTF-16 or by "
             "sha256sum -z. A list is UTF-8, with a line for each file";
    case Plain::index_has_no_weight_map:
      return "it has no \"weight_map\" of tensors and their files";
    case Plain::nothing_fetches_it:
      return "it is a plain file, and nothing would fetch it again";
    case Plain::origin_tells_no_digest:
      return "the server does not tell its digest, so nothing could verify a download";
    case Plain::seal_them:
      return "Record the digests, so that later checks see any change. That takes the files as "
             "they are now; to check them against the publisher's, save those as SHA256SUMS "
             "instead:";
  }
  return {};
}

std::string words(const Unloadable& fact) {
  return words_for(fact.fault) + ". Its digest is right, so fetching it again will not help";
}

std::string words(const HeaderNotRead& fact) {
  return "its digest is right, but its header was not checked: " + words_for(fact.cause);
}

std::string words(const FilePassedOver& fact) {
  if (!fact.may_be_sealed) {
    return fmt::format(
        "the model file {} is no part of the store, and was not verified: save its digest beside "
        "it as {}.sha256, and run {}",
        fact.path, fact.path.filename(), shell_line({"blobcheck", fact.path.string()}));
  }
  return fmt::format("the model file {} has no digest, so only its structure was checked: run {}",
                     fact.path,
                     shell_line({"blobcheck", "seal", fact.path.parent_path().string()}));
}

std::string words(const PointerPassedOver& fact) {
  return fmt::format("{} is a Git LFS pointer, and not yet the model: run {}", fact.path,
                     shell_line({"git", "-C", fact.path.parent_path().string(), "lfs", "pull"}));
}

std::string words(const ListPassedOver& fact) {
  if (fact.cause == ListPassedOver::Cause::names_files_of_store) {
    return fmt::format(
        "the lines of {} that name the files of a store were not used: check that "
        "store itself",
        fact.path);
  }
  if (fact.cause == ListPassedOver::Cause::fits_no_one_file) {
    return fmt::format("{} was not used, since no file or more than one fits its name", fact.path);
  }
  return fmt::format("{} names no model file, and was not checked: run {}", fact.path,
                     shell_line({"blobcheck", fact.path.parent_path().string()}));
}

std::string words(const UnusableListAbove& fact) {
  return fmt::format("{} may have digests for this directory, and cannot be used: {}", fact.list,
                     words_for(fact.cause));
}

std::string words(const PartIsAbsent& fact) {
  std::string absence = fmt::format("it is not there, and {} calls for it", fact.called_for_by);
  switch (fact.state) {
    case PartIsAbsent::State::absent:
      break;
    case PartIsAbsent::State::may_be_arriving:
      return absence + "; a download is under way";
    case PartIsAbsent::State::never_published:
      return absence + "; this revision has no such file, so no download will bring it";
  }
  return absence;
}

std::string words(const PartsIgnored& fact) {
  return fmt::format("As asked, {} that a list or a set names may be absent{} {}.",
                     counted(fact.count, "file"), fact.count > 1 ? ", such as" : ":", fact.first);
}

std::string words(const UnusableIndex& fact) {
  return "its digest is right, but it cannot tell whether a part is absent: " +
         words_for(fact.cause);
}

std::string words(const PartLeadsOut& fact) {
  return fmt::format("it names a file outside its directory: {}", fact.name);
}

std::string fault_of(const BadLine& fact) {
  switch (fact.cause) {
    case BadLine::Cause::no_checksum:
      return fmt::format("is not a SHA-256 and a name, as sha256sum writes them: \"{}\"",
                         fact.text);
    case BadLine::Cause::other_algorithm:
      return fmt::format("has a checksum that is not of SHA-256's 64 digits: \"{}\"", fact.text);
    case BadLine::Cause::no_name:
      return "has a digest and no file's name";
    case BadLine::Cause::leads_out:
      return "names a file outside the list's directory: " + fact.text;
    case BadLine::Cause::not_utf8:
      return fmt::format("names {}, which is not there and is not UTF-8: save the list as UTF-8",
                         fact.text);
    case BadLine::Cause::disagrees:
      return fmt::format("gives its file another digest than {} does", fact.text);
  }
  return {};
}

std::string words(const BadLine& fact) {
  return fmt::format(
      "line {} {}{}", fact.number, fault_of(fact),
      fact.more > 0 ? fmt::format(" (and {})", counted(fact.more, "more bad line")) : "");
}

std::string words(const RepairPlainFiles& fact) {
  std::string text =
      "Nothing here records where a plain file came from, so download a damaged one again";
  if (!fact.has_digests) {
    return text + ".";
  }
  text += fmt::format(
      ", or have it copied from a backup: {} --from BACKUP. If you left a file out on purpose, say "
      "--ignore-missing.",
      shell_line({"blobcheck", "repair", fact.directory.string()}));
  if (fact.may_be_updated) {
    text += fmt::format(" If you deleted it on purpose, drop its line: {}",
                        shell_line({"blobcheck", "seal", fact.directory.string(), "--update"}));
  }
  return text;
}

std::string words(const Linked& fact) {
  return fmt::format("{}{}{} it to {}", words_for(fact.supply), fact.supply.empty() ? "" : ", and ",
                     fact.is_planned ? "would link" : "linked", fact.home);
}

std::string words(const WouldAskForDigest& fact) {
  return fmt::format("would ask {} for its digest, and then fetch it", fact.from);
}

std::string words(const Topic& topic) {
  return std::visit([](const auto& fact) { return words(fact); }, topic);
}

}  // namespace
}  // namespace blobcheck::about_models

std::optional<std::string> blobcheck::report::words_about_models(const Message& message) {
  const auto* const topic = message.about<about_models::Topic>();
  return topic != nullptr ? std::optional(about_models::words(*topic)) : std::nullopt;
}
