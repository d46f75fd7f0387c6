#include "stores/files/sealing.h"

#include <map>
#include <set>

#include "stores/files/files.h"
#include "stores/files/listed_files.h"
#include "stores/generic.h"
#include "stores/huggingface/local_dir.h"
#include "stores/model_files.h"
#include "stores/sets.h"

namespace blobcheck::stores::files {
namespace {

using Fate = SealEntry::Fate;

constexpr const char* kUnfinishedDownload = "it is an unfinished download";

void require_plain_directory(const Path& directory, const StopCondition& stop) {
  if (const auto info = platform::info_of(directory); !info || info->type != FileType::directory) {
    throw Failure(fmt::format("{} does not exist, or is not a directory", directory));
  }
  if (const auto store = store_that_forbids_sealing(directory, stop)) {
    throw Failure(fmt::format("this is in the {} store {}, which has digests of its own",
                              store->kind->name, store->root));
  }
  if (const StorePath list(kListName); platform::link_target(list.under(directory))) {
    throw Failure(
        fmt::format("{}: it is a symlink, and blobcheck does not write through one; replace it "
                    "with a copy of its target",
                    list));
  }
}

void drop_overruled_lines(SealPlan& plan, const std::vector<StorePath>& files) {
  const std::set overruled(files.begin(), files.end());
  for (const auto& [path, line] : plan.listed.own_lines) {
    if (overruled.contains(path)) {
      plan.left_out.push_back({.path = path, .fate = Fate::dropped, .earlier_digest = line.digest});
    }
  }
}

// A list that cannot be used may have had the digest of a file that is damaged by now.
void take_findings(SealPlan& plan, bool updates) {
  if (!plan.listed.fault_above.empty()) {
    throw Failure(plan.listed.fault_above);
  }
  if (updates) {
    drop_overruled_lines(plan, plan.listed.outranked);
  }
  for (const Finding& finding : plan.inventory.findings) {
    const StorePath path = StorePath::parse_or_top(finding.path);
    // Raw pieces have no digest, which is what sealing is for.
    if (finding.severity() == Severity::notice || finding.kind == FindingKind::no_digest) {
      continue;
    }
    if (updates && path.text() == kListName && !plan.listed.overruled.empty()) {
      drop_overruled_lines(plan, plan.listed.overruled);
      continue;
    }
    if (is_checksum_list(path.name())) {
      throw Failure(fmt::format("{}: {}", path, finding.message));
    }
    plan.left_out.push_back({path, Fate::refused, finding.message});
  }
}

std::string why_not_for_sealing(const StorePath& path) {
  if (is_partial_download(path.name())) {
    return kUnfinishedDownload;
  }
  if (generic::digest_in_name(path.parent().name(), path.name())) {
    return "its name is its digest";
  }
  return {};
}

SealCandidate candidate_at(Inventory& inventory, const StorePath& path, bool is_model) {
  inventory.referrers.push_back({.path = path});
  return {{.path = path,
           .format = format_promised_by(path.name()),
           .uses = {{inventory.referrers.size() - 1}},
           .is_surely_model = is_model}};
}

void add_unlisted_files(SealPlan& plan, const DirectoryContents& contents) {
  std::map<StorePath, const UndigestedFile*> undigested;
  for (const UndigestedFile& file : plan.inventory.undigested) {
    undigested.emplace(file.path, &file);
  }
  std::set<StorePath> refused;
  for (const SealEntry& entry : plan.left_out) {
    refused.insert(entry.path);
  }
  for (const auto& [path, type] : contents.files) {
    if (plan.listed.files.contains(path) || is_checksum_list(path.name()) ||
        refused.contains(path)) {
      continue;
    }
    if (std::string why = why_not_for_sealing(path); !why.empty()) {
      plan.left_out.push_back({path, Fate::passed_over, std::move(why)});
    } else if (!undigested.contains(path) &&
               contents.files.contains(path.parent() / (path.name() + ".aria2"))) {
      // aria2 writes under the final name, and keeps its own record beside that.
      plan.left_out.push_back({path, Fate::refused, kUnfinishedDownload});
    } else if (type == FileType::regular || is_named_as_weights(path.name()) ||
               platform::is_regular_file(plan.inventory.path_to(path))) {
      UndigestedFile& file =
          plan.candidates.emplace_back(candidate_at(plan.inventory, path, false)).file;
      if (const auto known = undigested.find(path); known != undigested.end()) {
        file.format = known->second->format;
        file.is_surely_model = known->second->is_surely_model;
        file.is_unfinished = known->second->is_unfinished;
        file.cure = known->second->cure;
        file.layout = known->second->layout;
      }
    }
  }
}

}  // namespace

std::optional<Recognised> store_that_forbids_sealing(const Path& directory,
                                                     const StopCondition& stop) {
  if (huggingface::may_have_sealed_files(directory, stop)) {
    return std::nullopt;
  }
  return store_around(directory, stop);
}

SealPlan plan_sealing(const Path& directory, bool updates, const StopCondition& stop,
                      bool enters_subdirectories) {
  require_plain_directory(directory, stop);
  Builder builder(directory, std::string(kKind), stop);
  DirectoryContents contents{.keeps_every_file = true};
  walk_plain_directories(builder, enters_subdirectories ? Reach::everywhere : Reach::this_directory,
                         contents);
  if (huggingface::may_have_sealed_files(directory, stop)) {
    huggingface::leave_out_downloads(directory, contents);
  }
  SealPlan plan{.listed = add_plain_files(builder, contents, {})};
  RecordedFiles recorded = builder.recorded();
  plan.inventory = std::move(builder).finish(false);
  take_findings(plan, updates);
  add_unlisted_files(plan, contents);
  for (SealCandidate& candidate : plan.candidates) {
    if (const auto info = platform::info_if_known(plan.inventory.path_to(candidate.file.path))) {
      candidate.earlier_records = recorded.earlier_records(candidate.file.path, info->identity);
    }
  }
  std::map<StorePath, const Blob*> blob_at;
  for (const Blob& blob : plan.inventory.blobs) {
    blob_at.emplace(blob.path, &blob);
  }

  for (const auto& [path, file] : plan.listed.files) {
    const Blob& blob = *blob_at.at(path);
    const std::string& model = plan.inventory.referrers[blob.uses.front().referrer].model;
    if (file.is_absent && !model.empty() && model != path.text()) {
      plan.left_out.push_back(
          {path, Fate::refused,
           fmt::format("it does not exist, and {} cannot load without it", model)});
      continue;
    }
    SealCandidate& candidate = plan.candidates.emplace_back(
        candidate_at(plan.inventory, path, is_named_as_weights(path.name())));
    candidate.file.format = blob.format;
    candidate.listed_digest = file.digest;
    candidate.plain = blob.plain;
    // A nearer list that agrees with ours would not agree with a renewed line.
    candidate.is_in_own_list = file.list == StorePath(kListName);
  }
  for (const UndigestedFile& file : plan.inventory.undigested) {
    if (file.is_absent_part) {
      plan.left_out.push_back({file.path, Fate::refused, file.message});
    }
  }
  for (const StorePath& store : contents.stores) {
    if (!is_hidden(store)) {
      plan.left_out.push_back(
          {store, Fate::passed_over, "it is a store, which has digests of its own"});
    }
  }
  for (const StorePath& symlink : contents.symlinks_to_directories) {
    plan.left_out.push_back(
        {symlink, Fate::passed_over, "it is a symlink to a directory, so seal it by its own path"});
  }
  return plan;
}

void narrow_to_files(SealPlan& plan, const std::set<std::string>& names) {
  std::set<std::string> unknown = names;
  const auto is_unwanted = [&](const StorePath& path) {
    unknown.erase(path.text());
    return !names.contains(path.text());
  };
  std::erase_if(plan.candidates,
                [&](const SealCandidate& one) { return is_unwanted(one.file.path); });
  std::erase_if(plan.left_out, [&](const SealEntry& one) { return is_unwanted(one.path); });
  for (SealEntry& entry : plan.left_out) {
    entry.fate = entry.fate == Fate::passed_over ? Fate::refused : entry.fate;
  }
  for (const std::string& name : unknown) {
    plan.left_out.push_back({StorePath::parse_or_top(name), Fate::refused,
                             "it is hidden, a checksum list, or not a regular file"});
  }
}

std::string list_after(const ListedFiles& listed, const std::vector<SealEntry>& entries) {
  std::map<StorePath, const SealEntry*> changed;
  std::string added;
  for (const SealEntry& entry : entries) {
    if (entry.fate == Fate::sealed || (entry.fate == Fate::refused && entry.digest)) {
      added += checksum_line(entry.digest.value(), entry.path);
    } else if (entry.fate == Fate::renewed || entry.fate == Fate::dropped) {
      changed.emplace(entry.path, &entry);
    }
  }
  std::string text;
  std::size_t copied = 0;
  for (const auto& [path, line] : listed.own_lines) {
    if (const auto change = changed.find(path); change != changed.end()) {
      text.append(listed.own_list, copied, line.extent.offset - copied);
      text += change->second->digest ? checksum_line(*change->second->digest, path) : "";
      copied = line.extent.end();
    }
  }
  text.append(listed.own_list, copied);
  if (!added.empty() && !text.empty() && !text.ends_with('\n')) {
    text += '\n';
  }
  // An empty list is what a power cut leaves.
  return text.empty() && added.empty() && !changed.empty() ? "# No file is sealed.\n"
                                                           : text + added;
}

}  // namespace blobcheck::stores::files
