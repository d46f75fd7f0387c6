#include "domain/messages/blobs.h"

#include "base/units.h"
#include "domain/messages/wording.h"

namespace blobcheck::about_blobs {
namespace {

using report::words_for;

std::string where(const Spread& spread) {
  if (spread.places == 1 && spread.places_omitted == 0) {
    return fmt::format("{} at offset {}", format_size(spread.bytes), spread.first_offset);
  }
  return fmt::format("{}{} in {} places, the first at offset {}",
                     spread.places_omitted > 0 ? "over " : "", format_size(spread.bytes),
                     spread.places + spread.places_omitted, spread.first_offset);
}

std::string omissions(const Spread& spread) {
  return spread.places_omitted == 0
             ? ""
             : fmt::format("; the report leaves out the last {} places", spread.places_omitted);
}

std::string words(Plain fact) {
  switch (fact) {
    case Plain::absent:
      return "it is not there";
    case Plain::all_zero:
      return "every byte is zero: a write was interrupted";
    case Plain::empty:
      return "it is empty: a write was interrupted";
    case Plain::orphan:
      return "it is intact, and no manifest names it";
    case Plain::name_need_not_be_digest:
      return "its name is not the hash of its content, and in this store need not be";
    case Plain::no_name_matches:
      return "no file here was seen to match its name, so the names may be hashes of something "
             "else; if they are digests, say --kind generic";
    case Plain::changed_while_read:
      return "it changed while it was read";
    case Plain::reads_disagree:
      return "two reads of it gave different bytes: suspect this machine's memory, the disk or its "
             "cable";
    case Plain::manifest_reads_disagree:
      return "one read of this manifest failed and another did not";
    case Plain::store_kept_changing:
      return "the store kept changing while this was checked";
    case Plain::no_time_for_second_look:
      return "it looked missing or broken, and there was no time for a second look";
    case Plain::model_was_removed:
      return "the model was removed while it was checked";
    case Plain::unconfirmed_mismatch:
      return "a first read gave the wrong digest, which is not yet confirmed";
  }
  return {};
}

std::string words(const DanglingLink& fact) {
  return fmt::format("it is a link to {}, which leads to no file", fact.target);
}

std::string words(const FoundElsewhere& fact) {
  return fmt::format("{}, but its bytes lie in {}{}", words_for(fact.absence), fact.found_at,
                     words_for(fact.warning));
}

std::string words(const NotAFile& fact) {
  return words_for(fact.type) + " stands where this file should be";
}

std::string words(const WrongLength& fact) {
  return fact.size < fact.declared
             ? fmt::format("it ends after {} of {} bytes", fact.size, fact.declared)
             : fmt::format("it has {} bytes, and should have {}", fact.size, fact.declared);
}

std::string words(const ZeroRuns& fact) {
  if (fact.damage_elsewhere) {
    return fmt::format("the digest is wrong: the damage lies within {}, and not in its zeros ({})",
                       where(*fact.damage_elsewhere), where(fact.zeros));
  }
  return fmt::format("the digest is wrong, and it has zeros ({}): a write was probably lost{}",
                     where(fact.zeros), omissions(fact.zeros));
}

std::string words(const Mismatch& fact) {
  return "its bytes are not those that its digest names" +
         (fact.damage ? ": the damage lies within " + where(*fact.damage) + omissions(*fact.damage)
                      : "");
}

std::string words(const FoundEarlier& fact) {
  return fmt::format("{} (found at {}; the file has not changed since)", words_for(fact.damage),
                     format_time(fact.at));
}

std::string words(const DamagedWhenLastRead& fact) {
  return "it was damaged when it was last read, at " + format_time(fact.at);
}

std::string words(const NotReached& fact) {
  return "the run ended before it was checked" +
         (fact.known.empty() ? "" : "; " + words_for(fact.known));
}

std::string words(const Unreadable& fact) {
  return "it cannot be read: " + fact.error.text;
}

std::string words(const RecordIsClosed& fact) {
  return fmt::format(
      "it cannot be read, and only it can tell whether {} is damaged, or is named by another hash "
      "than that of its bytes",
      fact.blob);
}

std::string words(const WrongDeclaredSize& fact) {
  return fmt::format("it says that {} has {} bytes, but that blob is intact and has {}", fact.blob,
                     fact.declared, fact.size);
}

std::string words(const Topic& topic) {
  return std::visit([](const auto& fact) { return words(fact); }, topic);
}

}  // namespace
}  // namespace blobcheck::about_blobs

std::optional<std::string> blobcheck::report::words_about_blobs(const Message& message) {
  const auto* const topic = message.about<about_blobs::Topic>();
  return topic != nullptr ? std::optional(about_blobs::words(*topic)) : std::nullopt;
}
