#include "domain/messages/healing.h"

#include "base/shell.h"
#include "base/text.h"
#include "base/units.h"
#include "domain/messages/wording.h"

namespace blobcheck::about_healing {
namespace {

using report::words_for;

std::string words(Plain fact) {
  switch (fact) {
    case Plain::parity_gave_wrong_bytes:
      return "what its parity rebuilt has the wrong digest";
    case Plain::too_scattered_to_patch:
      return "it is damaged in too many places to be patched in place";
    case Plain::undo_needs_digest:
      return "these bytes would overwrite those that a repair put in their place; name the digest "
             "if you want that";
    case Plain::changed_since_patch:
      return "its file has changed since these bytes were overwritten";
    case Plain::taken_out_by_restore:
      return "`quarantine restore` took these bytes out; running it again puts them back";
    case Plain::made_from_damaged_blob:
      return "its owner made it from a damaged blob";
    case Plain::left_unnamed:
      return "an older copy of a manifest came back, and no manifest names this blob";
    case Plain::needed_by_no_answer:
      return "its models answer rightly whatever it holds, and would be down without it";
    case Plain::was_restored:
      return "`quarantine restore` put it back";
    case Plain::nothing_was_dropped:
      return "Protection that may no longer be needed was kept, since a manifest is in doubt.";
    case Plain::repair_when_repaired:
      return "The damaged files stay where they are, since a model may still run. Repair again "
             "once what stood in the way is gone.";
    case Plain::repair_again:
      return "Repair again once what stood in the way is gone.";
    case Plain::restore_to_patch:
      return "A blob in quarantine can be repaired with no room for a copy: put it back with "
             "`blobcheck quarantine restore`, and then repair with --in-place.";
    case Plain::empty_store_drops_nothing:
      return "The store is empty, as if its disk were not mounted, so nothing was dropped from the "
             "--to directory.";
    case Plain::wrong_though_unchanged:
      return "it looks unchanged, but did not read with its digest; check it without --quick";
    case Plain::nothing_to_protect:
      return "Nothing was protected, since no file here was found intact by its digest.";
    case Plain::move_aside_to_rescue:
      return "Move the damaged files aside, or they would be used again:";
  }
  return {};
}

std::string words(const Rebuilt& fact) {
  std::vector<std::string> parts;
  const auto add = [&](std::uint64_t bytes, std::string_view source) {
    if (bytes > 0) {
      parts.push_back(fmt::format("{} from {}", format_size(bytes), source));
    }
  };
  add(fact.from_parity, "its parity");
  add(fact.from_copies, "another copy");
  add(fact.from_origin, "where it came from");
  if (parts.empty()) {
    return fmt::format("{} its intact bytes, as its parity tells them",
                       fact.is_planned ? "would keep" : "kept");
  }
  return fmt::format("{} {}", fact.is_planned ? "would repair" : "repaired", join(parts, " and "));
}

std::string words(const BeyondParity& fact) {
  return fmt::format(
      "{} of it is wrong, and its parity repairs one hole of {}, or less that is scattered; {}",
      format_size(fact.wrong_bytes), format_size(fact.longest_hole), words_for(fact.other_sources));
}

std::string words(const InPlace& fact) {
  return words_for(fact.how) + ", in place";
}

std::string words(const NoRoomForPatch& fact) {
  return fmt::format(
      "not even the patch fits: {}. Free some space, as {} may, or move {} to a directory on "
      "another "
      "disk{} "
      "and repair again with --from that directory",
      words_for(fact.cause), shell_line({"blobcheck", "quarantine", "purge", fact.store.string()}),
      fact.file, fact.is_missed_if_absent ? "" : ", put an empty file in its place,");
}

std::string words(const HalfPatched& fact) {
  return words_for(fact.cause) +
         "; it is no worse than it was, and a repair with --from-disk finishes it";
}

std::string words(const ManifestBack& fact) {
  if (fact.from.empty()) {
    return fmt::format("{} anew, since its place tells what it holds",
                       fact.is_planned ? "would write it" : "written");
  }
  return fmt::format("{} back from {}, which may be older than what died",
                     fact.is_planned ? "would put it" : "put", fact.from);
}

std::string words(const CopyDoesNotFit& fact) {
  return fmt::format("with the copy {}, {} would not be intact{}{}", fact.copy, fact.faulty,
                     fact.cause.empty() ? "" : ": ", words_for(fact.cause));
}

std::string words(const KeptFromSweep& fact) {
  return fmt::format(
      "No manifest names {}{} {}. A damaged manifest may have needed them, and Ollama deletes "
      "unreferenced blobs when it starts. So each {} a hard link in quarantine, which takes no "
      "room until then.",
      counted(fact.count, "blob"), fact.count > 1 ? ", such as" : ":", fact.first,
      fact.is_planned ? "would get" : "has");
}

std::string words(const NotKeptFromSweep& fact) {
  return fmt::format("a copy could leave blobs unnamed, and {} does not tell which: {}", fact.path,
                     words_for(fact.cause));
}

std::string words(const DamageRecurs& fact) {
  return fmt::format(
      "{} has been damaged {} times, so the fault is probably this machine's. Test its memory "
      "(memtest86+) and its disk (smartctl -a) before you fetch it again.",
      fact.path, fact.times);
}

std::string cost_of(const Protected& fact) {
  if (fact.files_written == 0 && fact.files_dropped == 0) {
    return "All of it was current.";
  }
  return fmt::format("This run wrote {} and dropped {}.", counted(fact.files_written, "file"),
                     fact.files_dropped);
}

std::string words(const Protected& fact) {
  std::string text = fmt::format("Protected {} with {} in {}: a copy of {}, and parity for {}. {}",
                                 format_size(fact.bytes_covered), format_size(fact.bytes_kept),
                                 fact.place, counted(fact.copies, "small file"),
                                 counted(fact.blobs_with_parity, "blob"), cost_of(fact));
  if (fact.blobs_with_parity > 0) {
    text += fmt::format(
        " Parity repairs part of a blob: in the largest, of {}, a hole of {}. A blob that is gone "
        "or "
        "all "
        "zeros still needs a backup or the network.",
        format_size(fact.largest_blob), format_size(fact.longest_hole));
  }
  if (fact.left_out > 0) {
    text += fmt::format(" For {} not found intact, earlier protection stays and none was made.",
                        counted(fact.left_out, "blob"));
  }
  return text + (fact.is_elsewhere ? " Give `repair` that directory with --from." : "");
}

std::string words(const NotProtected& fact) {
  return fmt::format("{} was not protected{}: {}", fact.what,
                     fact.more > 0 ? fmt::format(", nor {}", counted(fact.more, "other file")) : "",
                     words_for(fact.cause));
}

std::string words(const ProtectionInStore& fact) {
  return fmt::format("--to {} lies in the store; leave --to out, or name a directory outside it",
                     fact.directory);
}

std::string words(const NoRoomForProtection& fact) {
  return words_for(fact.cause) + "; give a lower --parity, or --to a directory on another disk";
}

std::string words(const Topic& topic) {
  return std::visit([](const auto& fact) { return words(fact); }, topic);
}

}  // namespace
}  // namespace blobcheck::about_healing

std::optional<std::string> blobcheck::report::words_about_healing(const Message& message) {
  const auto* const topic = message.about<about_healing::Topic>();
  return topic != nullptr ? std::optional(about_healing::words(*topic)) : std::nullopt;
}
