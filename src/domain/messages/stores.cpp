#include "domain/messages/stores.h"

#include <fmt/ranges.h>

#include "base/shell.h"
#include "base/units.h"
#include "domain/messages/wording.h"

namespace blobcheck::about_stores {
namespace {

std::string words(Plain fact) {
  switch (fact) {
    case Plain::stray:
      return "it is no part of this kind of store";
    case Plain::partial:
      return "an unfinished download left it, or is writing it";
    case Plain::name_is_no_digest:
      return "its name is not a digest, so it was not checked";
    case Plain::name_in_unknown_algorithm:
      return "its name is in an algorithm that blobcheck does not have";
    case Plain::link_to_directory:
      return "it is a link to a directory, which is not followed";
    case Plain::checked_but_never_moved:
      return "what it leads to is checked, but never moved";
    case Plain::names_are_only_guessed:
      return "it is only a guess that the names in this directory are digests; if they are, say "
             "--kind generic";
    case Plain::read_as_plain_directory:
      return "Read as a plain directory of digest-named files, in which a missing one cannot be "
             "seen.";
    case Plain::absent:
      return "it is not there";
    case Plain::empty:
      return "it is empty";
    case Plain::all_zero:
      return "every byte is zero: a write was interrupted";
    case Plain::cut_short:
      return "it ends in the middle of its JSON: it was cut short, or a quote is missing";
    case Plain::bytes_after_object:
      return "there are bytes after its JSON object";
    case Plain::null_entry:
      return "one of its entries is null";
    case Plain::entry_is_no_object:
      return "one of its entries is not an object";
    case Plain::entry_has_no_digest:
      return "one of its entries has no digest";
  }
  return {};
}

std::string words(const DanglingLink& fact) {
  return fmt::format("it is a link to {}, which {}", fact.target,
                     fact.expected == FileType::directory ? "is not there: is that drive mounted?"
                                                          : "leads to no file");
}

std::string words(const LinkLeadsOut& fact) {
  return fmt::format("it is a link that leads out of the store, to {}", fact.target);
}

std::string words(const NotAFile& fact) {
  return fmt::format("it is {}, not a file", report::words_for(fact.type));
}

std::string words(const TooLarge& fact) {
  return fmt::format("it is larger than the limit of {} MiB", fact.limit / kMiB);
}

std::string words(const NestedTooDeeply& fact) {
  return fmt::format("{} nested deeper than the limit of {} levels",
                     fact.what == NestedTooDeeply::What::json ? "it is" : "its indexes are",
                     fact.limit);
}

std::string words(const NoJsonObject& fact) {
  return fmt::format(
      "it is not a JSON object: it starts with \"{}\". If an editor saved it, save it as UTF-8, "
      "not UTF-16, with no byte-order mark",
      fact.first_bytes);
}

std::string words(const ZerosInJson& fact) {
  return fmt::format(
      "it has zeros from byte {}: a write was interrupted, or it was saved as UTF-16", fact.offset);
}

std::string words(const InvalidJson& fact) {
  return fmt::format("it is not valid JSON at byte {}{}{}", fact.offset,
                     fact.cause.empty() ? "" : ": ", fact.cause);
}

std::string words(const WrongType& fact) {
  return fmt::format("the value of \"{}\" is of the wrong type{}", fact.key,
                     fact.must_be_whole_number ? ": it must be a whole number" : "");
}

std::string words(const NotADigest& fact) {
  constexpr std::size_t kMostShown = 100;
  return fmt::format("\"{}{}\" is not a digest", fact.text.substr(0, kMostShown),
                     fact.text.size() > kMostShown ? "..." : "");
}

std::string words(const UnknownAlgorithm& fact) {
  return fmt::format("it names {}, in an algorithm that blobcheck does not have", fact.digest);
}

std::string what_is_there(const NoStore& fact) {
  if (!fact.type) {
    return "does not exist";
  }
  if (fact.type != FileType::directory) {
    return "is not a directory";
  }
  return fmt::format("holds no {}{}store", fact.kind, fact.kind.empty() ? "" : " ");
}

std::string where_else_to_look(const NoStore& fact) {
  if (fact.likely_place) {
    return fmt::format("try {}", *fact.likely_place);
  }
  if (fact.other_places.empty()) {
    return "name the directory that holds the store";
  }
  return fmt::format("there is no store in {} either", fmt::join(fact.other_places, " or "));
}

std::string words(const NoStore& fact) {
  return fmt::format("{} {}; {}", fact.path, what_is_there(fact), where_else_to_look(fact));
}

std::string what_was_passed_over(const PassedOver& fact) {
  switch (fact.what) {
    case PassedOver::What::store:
      return fmt::format("the {} store {} was not checked", fact.kind, fact.path);
    case PassedOver::What::digest_named_files:
      return fmt::format("the digest-named files in {} were not checked", fact.path);
    case PassedOver::What::link:
      return fmt::format("the link {}, to {}, was not followed", fact.path,
                         fact.target ? fact.target->string() : "a directory");
    case PassedOver::What::closed_directory:
      return fmt::format("{} may hold a store, and this user cannot read it", fact.path);
  }
  return {};
}

std::string words(const PassedOver& fact) {
  const std::string_view with_more_rights = kIsWindows ? "as an administrator: " : "sudo ";
  return fmt::format("{}: {}run {}{}", what_was_passed_over(fact),
                     fact.checking_all_would_help ? "add --all, or " : "",
                     fact.what == PassedOver::What::closed_directory ? with_more_rights : "",
                     shell_line({"blobcheck", fact.path.string()}));
}

std::string words(const PlaceIsAbsent& fact) {
  return fmt::format(
      "{} names {}, which is not there: if its drive is not mounted, mount it and "
      "run {}",
      fact.variable, fact.path, shell_line({"blobcheck", fact.path.string()}));
}

std::string words(const UnfinishedSearch& fact) {
  const std::string cause =
      fact.cause == UnfinishedSearch::Cause::too_many_directories
          ? fmt::format("{} has too many directories to search them all for other stores", fact.top)
          : fmt::format("the run ended before {} was searched for other stores", fact.top);
  return cause + ": name any that you know of";
}

std::string reason_for(const ServiceDoubt& doubt) {
  switch (doubt.cause) {
    case ServiceDoubt::Cause::closed_file:
      return fmt::format("this user cannot read its settings in {}", doubt.subject);
    case ServiceDoubt::Cause::wrapper:
      return fmt::format("it starts through {}", doubt.subject);
    case ServiceDoubt::Cause::unknown_setting:
      return fmt::format("blobcheck cannot follow its setting {}", doubt.subject);
    case ServiceDoubt::Cause::running_server:
      return fmt::format("a running server uses {}", doubt.subject);
  }
  return {};
}

std::string words(const StoreOfServiceUnknown& fact) {
  return fmt::format(
      "there is no model in {}, and {} may use another store, since {}; set {} to the server's "
      "store, in /etc/default/blobcheck for blobcheck's own units",
      fact.checked, fact.service, reason_for(fact.doubt), fact.variable);
}

std::string words(const Topic& topic) {
  return std::visit([](const auto& fact) { return words(fact); }, topic);
}

}  // namespace
}  // namespace blobcheck::about_stores

std::optional<std::string> blobcheck::report::words_about_stores(const Message& message) {
  const auto* const topic = message.about<about_stores::Topic>();
  return topic != nullptr ? std::optional(about_stores::words(*topic)) : std::nullopt;
}
