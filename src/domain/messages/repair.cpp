#include "domain/messages/repair.h"

#include "base/text.h"
#include "base/units.h"
#include "domain/messages/wording.h"

namespace blobcheck::about_repair {
namespace {

using report::words_for;

std::string words(Plain fact) {
  switch (fact) {
    case Plain::would_write_empty_file:
      return "would write it anew, since it is the empty file";
    case Plain::wrote_empty_file:
      return "written anew, since it is the empty file";
    case Plain::would_cut_back:
      return "would cut a copy back to its right length";
    case Plain::cut_back:
      return "cut back to its right length";
    case Plain::stopped:
      return "the run was stopped";
    case Plain::repair_was_stopped:
      return "the run was stopped; the next repair goes on from here";
    case Plain::fetched_bytes_are_wrong:
      return "the bytes that it sent have the wrong digest";
    case Plain::copy_reads_back_wrong:
      return "its new copy did not read back as it was written";
    case Plain::read_errors_come_and_go:
      return "its read errors come and go, so it may be intact; check the disk";
    case Plain::file_appeared:
      return "a file appeared under its name meanwhile; check again";
    case Plain::changed_after_check:
      return "it changed after it was checked; check again";
    case Plain::replaced_while_moved:
      return "it was replaced while it was being moved; check again";
    case Plain::is_manifest:
      return "it is a manifest, and without it the owner could fail or delete intact blobs";
    case Plain::no_record:
      return "it has no record";
    case Plain::damaged_record:
      return "its record is damaged";
    case Plain::newer_record:
      return "a newer blobcheck wrote its record";
    case Plain::record_leads_outside:
      return "its record names a place outside the store";
    case Plain::left_quarantine:
      return "it is no longer in quarantine";
    case Plain::quarantine_hangs:
      return "the store did not answer before the run was stopped; once it does, `blobcheck "
             "quarantine list` shows what is in quarantine";
    case Plain::was_dry_run:
      return "This was a dry run: nothing was changed or fetched.";
    case Plain::other_sources_will_do:
      return "Any file with the right bytes will do, whatever it is called: `blobcheck repair "
             "--from DIR` searches a backup, another machine's store or the directory that holds "
             "the "
             "original file.";
    case Plain::move_damage_aside:
      return "Move the damaged files aside, or they would be taken for intact and not fetched "
             "again:";
    case Plain::check_as_reader:
      return "Run the check as a user who may read the store:";
    case Plain::check_when_idle:
      return "Check again when nothing is writing to the store. If two reads still differ, test "
             "this machine's memory and disk before you replace any file:";
  }
  return {};
}

std::string words(const WouldCopy& fact) {
  return fmt::format("would copy it from {}", fact.from);
}

std::string words(const Copied& fact) {
  return fmt::format("copied from {}", fact.from);
}

std::string words(const WouldFetch& fact) {
  const std::string whole = fact.size ? "its " + format_size(*fact.size) : "it";
  if (!fact.part) {
    return fmt::format("would fetch all of {} from {}", whole, fact.from);
  }
  return fmt::format("would fetch {} of {} from {}, and all of it if that is not enough",
                     format_size(*fact.part), whole, fact.from);
}

std::string words(const Fetched& fact) {
  return fmt::format("fetched {} of its {} from {}", format_size(fact.bytes),
                     format_size(fact.size), fact.from);
}

std::string words(const PowerCutMayUndo& fact) {
  return "a power cut may undo that: " + words_for(fact.cause);
}

std::string words(const NoSource& fact) {
  const std::string here = fact.searched_other_places ? "neither the store nor --from has its bytes"
                                                      : "nothing in the store has its bytes";
  if (fact.origin_ruled_out) {
    return here + ", and --offline rules out " + *fact.origin_ruled_out;
  }
  return here + ", and nothing says where it came from";
}

std::string words(const OriginsFailed& fact) {
  std::vector<std::string> causes;
  causes.reserve(fact.attempts.size());
  for (const OriginsFailed::Attempt& attempt : fact.attempts) {
    causes.push_back(fmt::format("{}: {}", attempt.origin, words_for(attempt.cause)));
  }
  causes.erase(std::unique(causes.begin(), causes.end()), causes.end());
  return join(causes, "; ");
}

std::string words(const OfferedManifestTooLarge& fact) {
  return fmt::format("it offers {}, past the limit for a manifest", format_size(fact.size));
}

std::string words(const Unsteady& fact) {
  switch (fact.when) {
    case Unsteady::While::opened:
      return fmt::format("{} was replaced while it was being opened", fact.path);
    case Unsteady::While::written:
      return fmt::format("{} changed while it was being written", fact.path);
    case Unsteady::While::read_back:
      return fmt::format("{} did not read back as it was written", fact.path);
  }
  return {};
}

std::string words(const NotOurWorkFile& fact) {
  return fmt::format("{} is {} that blobcheck did not make; move it out of the way", fact.path,
                     words_for(fact.type));
}

std::string words(const NotEnoughSpace& fact) {
  return fmt::format("there is not enough space on the disk of {}: it needs {}, and {} is free",
                     fact.directory, format_size(fact.needed), format_size(fact.free));
}

std::string words(const LeadsOutOfStore& fact) {
  return fmt::format("{} leads out of the store, to {}", fact.directory, fact.destination);
}

std::string words(const AnotherUsersDirectory& fact) {
  return fmt::format("{} is outside the store, and another user's", fact.directory);
}

std::string words(const StoreIsLocked& fact) {
  return fmt::format("another blobcheck is changing {}; try again when it is done", fact.store);
}

std::string words(const FailedAfterMove& fact) {
  return fmt::format("it was moved to {}, and then: {}", fact.new_path, words_for(fact.cause));
}

std::string words(const CopyInQuarantine& fact) {
  return fmt::format("{}; a damaged copy went to quarantine at {}", words_for(fact.absence),
                     format_time(fact.moved_at));
}

std::string words(const PlaceUnknown& fact) {
  return words_for(fact.record_problem) + ", so its place is unknown";
}

std::string words(const PlaceTaken& fact) {
  return fmt::format("{} is there again, and is never overwritten", fact.path);
}

std::string words(const SeveralQuarantines& fact) {
  return fmt::format("several stores have files in quarantine; name one, such as {} or {}",
                     fact.first, fact.second);
}

std::string words(const DigestNamesNoOneBlob& fact) {
  constexpr std::size_t kSurelyLongEnough = std::string_view("sha256:01234567").size();
  return fmt::format("{} in quarantine has the digest {}{}",
                     fact.is_ambiguous ? "more than one blob" : "nothing", fact.typed,
                     fact.typed.size() < kSurelyLongEnough ? " (give at least 8 digits)" : "");
}

std::string words(const RecordNotPurged& fact) {
  return fmt::format("cannot delete {}: {}", fact.file, words_for(fact.cause));
}

std::string words(const NeedsStoreOwner& fact) {
  return words_for(fact.denial) + "; run this as the store's owner";
}

std::string words(const SourcesRefused& fact) {
  return fmt::format("Took no bytes from {}{} {}", counted(fact.count, "place"),
                     fact.count > 1 ? ". For one," : ":", words_for(fact.first));
}

std::string words(const SearchIncomplete& fact) {
  return "Not every file could be searched: " + words_for(fact.first_problem);
}

std::string words(const StoreIsFrozen& fact) {
  return "blobcheck changes nothing here: " + words_for(fact.cause) + '.';
}

std::string words(const RunRepair& fact) {
  std::string step = fact.has_run_before
                         ? "When nothing above stands in the way, put the right bytes back"
                         : "Put the right bytes back, fetching only what is damaged";
  if (fact.is_in_place) {
    step = "A copy does not fit on this disk, so put the right bytes back in place";
  }
  return fact.afterwards.empty() ? step + ':' : step + ". " + words_for(fact.afterwards);
}

std::string words(const Topic& topic) {
  return std::visit([](const auto& fact) { return words(fact); }, topic);
}

}  // namespace
}  // namespace blobcheck::about_repair

std::optional<std::string> blobcheck::report::words_about_repair(const Message& message) {
  const auto* const topic = message.about<about_repair::Topic>();
  return topic != nullptr ? std::optional(about_repair::words(*topic)) : std::nullopt;
}
