#include "verify/scope.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include <utility>
#include "base/text.h"
#include "base/units.h"

namespace blobcheck::verify {
namespace {

bool is_named(const Revision& revision, const std::string& typed) {
  constexpr std::size_t kShortestCommit = 7;
  return revision.name == typed ||
         (typed.size() >= kShortestCommit && revision.name == revision.commit &&
          revision.commit.starts_with(typed));
}

// The revisions of one model that were asked for.
class WantedRevisions {
 public:
  void add(const Model& model, const std::string& typed) {
    wants_all_ = wants_all_ || typed.empty();
    for (const Revision& revision : model.revisions) {
      if (is_named(revision, typed)) {
        names_.insert({revision.name, revision.commit});
      }
    }
  }

  [[nodiscard]] bool are_all() const { return wants_all_; }
  [[nodiscard]] bool include(const Revision& revision) const {
    return wants_all_ || names_.contains(revision.name);
  }

  [[nodiscard]] bool include(const std::optional<FileName>& file) const {
    return wants_all_ || !file || names_.contains(file->revision);
  }

  [[nodiscard]] bool include(const Finding& finding, const Model& model) const {
    const StorePath path = StorePath::parse_or_top(finding.path);
    const auto is_of_another = [&](const Revision& revision) {
      return (revision.name.empty() || !names_.contains(revision.name)) &&
             std::ranges::any_of(revision.paths, [&](const StorePath& own) {
               return path.within(own).has_value();
             });
    };
    return wants_all_ || std::ranges::none_of(model.revisions, is_of_another);
  }

 private:
  bool wants_all_ = false;
  std::set<std::string> names_;  // As typed, and their commits.
};

template <typename File>
void keep_files_of(std::vector<File>& files, const Inventory& inventory,
                   const std::map<std::string, WantedRevisions>& wanted) {
  for (File& file : files) {
    // Other models stay among a file's users, but other revisions would be taken for this one.
    std::erase_if(file.uses, [&](const Use& use) {
      const Referrer& referrer = inventory.referrers[use.referrer];
      const auto revisions = wanted.find(referrer.model);
      return revisions != wanted.end() && !revisions->second.include(referrer.file);
    });
  }
  std::erase_if(files, [&](const File& file) {
    return std::ranges::none_of(file.uses, [&](const Use& use) {
      return wanted.contains(inventory.referrers[use.referrer].model);
    });
  });
}

// A gate on a revision must not pass for having nothing to check.
void refuse_empty_revisions(const Model& model, Inventory& inventory) {
  std::set<std::string_view> commits;
  const auto note_commits = [&](const auto& file) {
    for (const Use& use : file.uses) {
      const auto& name = inventory.referrers[use.referrer].file;
      commits.insert(name ? std::string_view(name->revision) : "");
    }
  };
  std::ranges::for_each(inventory.blobs, note_commits);
  std::ranges::for_each(inventory.undigested, note_commits);
  const bool has_fault = std::ranges::any_of(inventory.findings, [](const Finding& finding) {
    return finding.severity() != Severity::notice;
  });
  for (const Revision& revision : model.revisions) {
    if (!has_fault && !revision.commit.empty() && revision.name == revision.commit &&
        !commits.contains(revision.commit)) {
      inventory.findings.push_back(
          {FindingKind::no_store,
           revision.paths.front().text(),
           "this revision has no files: its download has only just begun, or has failed",
           {model.name}});
    }
  }
}

void drop_absent_parts(Inventory& inventory) {
  std::vector<StorePath> absent;
  const auto drops = [&](const auto& file) {
    if (file.is_absent_part) {
      absent.push_back(file.path);
    }
    return file.is_absent_part;
  };
  std::erase_if(inventory.blobs, drops);
  std::erase_if(inventory.undigested, drops);
  if (absent.empty()) {
    return;
  }
  inventory.notes.emplace_back(fmt::format("Because of --ignore-missing, {} may be absent{} {}.",
                                           counted(absent.size(), "file"),
                                           absent.size() > 1 ? ", such as" : ":", absent.front()));
  // A model of which nothing is left would pass for intact.
  std::set<std::string_view> left;
  const auto note_users = [&](const auto& file) {
    for (const Use& use : file.uses) {
      left.insert(inventory.referrers[use.referrer].model);
    }
  };
  std::ranges::for_each(inventory.blobs, note_users);
  std::ranges::for_each(inventory.undigested, note_users);
  std::erase_if(inventory.models, [&](const Model& model) { return !left.contains(model.name); });
}

// Programs often fetch only a model's tokenizer, so this matters only where it must load.
void note_revisions_without_weights(Inventory& inventory) {
  for (Model& model : inventory.models) {
    for (Revision& revision : model.revisions) {
      if (std::exchange(revision.lacks_weights, false)) {
        inventory.findings.push_back(
            {FindingKind::manifest_quirk,
             revision.paths.front().text(),
             "this snapshot has no weights, so no model loads from it. Unless you need only its "
             "tokenizer or configuration, download the rest",
             {model.name}});
      }
    }
  }
}

// It may also lie behind something of this model that could not be read.
bool may_have_revision(const Inventory& inventory, const Model& model, const std::string& typed) {
  const auto is_it = [&](const Revision& revision) { return is_named(revision, typed); };
  const auto may_hide_it = [&](const Finding& finding) {
    return finding.kind == FindingKind::unreadable && finding.models == std::vector{model.name} &&
           WantedRevisions().include(finding, model);
  };
  return typed.empty() || std::ranges::any_of(model.revisions, is_it) ||
         std::ranges::any_of(inventory.findings, may_hide_it);
}

}  // namespace

std::string Scope::name() const {
  return join(models, " ") + (shard ? fmt::format(" {}/{}", shard->index, shard->count) : "");
}

bool has_model(const stores::Store& store, const Inventory& inventory,
               const std::string& typed_name) {
  return absent_models(store, inventory, {typed_name}).empty();
}

std::set<std::string> absent_models(const stores::Store& store, const Inventory& inventory,
                                    const std::vector<std::string>& typed_names) {
  std::set<std::string> absent(typed_names.begin(), typed_names.end());
  std::multimap<std::string, std::string> names_by_key;
  for (const std::string& name : absent) {
    names_by_key.emplace(store.rules.model_key(name), name);
  }
  for (const Model& model : inventory.models) {
    for (auto [name, end] = names_by_key.equal_range(model.key); name != end; ++name) {
      if (may_have_revision(inventory, model, store.rules.revision_in(name->second))) {
        absent.erase(name->second);
      }
    }
  }
  return absent;
}

void narrow_to_models(const stores::Store& store, Inventory& inventory,
                      const std::vector<std::string>& typed_names) {
  if (typed_names.empty()) {
    return;
  }
  std::multimap<std::string, std::string> revisions_by_key;
  const std::set<std::string> absent = absent_models(store, inventory, typed_names);
  for (const std::string& name : typed_names) {
    if (!absent.contains(name)) {
      revisions_by_key.emplace(store.rules.model_key(name), store.rules.revision_in(name));
    }
  }
  std::erase_if(inventory.models,
                [&](const Model& model) { return !revisions_by_key.contains(model.key); });
  std::map<std::string, WantedRevisions> wanted;
  std::map<std::string_view, const Model*> model_named;
  for (const Model& model : inventory.models) {
    model_named.emplace(model.name, &model);
    for (auto [asked, end] = revisions_by_key.equal_range(model.key); asked != end; ++asked) {
      wanted[model.name].add(model, asked->second);
    }
  }
  keep_files_of(inventory.blobs, inventory, wanted);
  keep_files_of(inventory.undigested, inventory, wanted);
  std::erase_if(inventory.findings, [&](const Finding& finding) {
    const auto is_at = [&](const StorePath& path) { return path.shown() == finding.path; };
    const auto is_asked_for = [&](const std::string& name) {
      return wanted.contains(name) && wanted.at(name).include(finding, *model_named.at(name));
    };
    // A model that was not found may lie behind whatever could not be read.
    const bool may_hide_one = !absent.empty() && inventory.may_hide_a_model(finding);
    return !may_hide_one && std::ranges::none_of(inventory.shared_metadata, is_at) &&
           std::ranges::none_of(finding.models, is_asked_for);
  });
  for (Model& model : inventory.models) {
    std::erase_if(model.revisions,
                  [&](const Revision& one) { return !wanted.at(model.name).include(one); });
    if (!wanted.at(model.name).are_all()) {
      refuse_empty_revisions(model, inventory);
    }
  }
}

void narrow(const stores::Store& store, Inventory& inventory, const Scope& scope) {
  const std::vector<std::string> named = store.models_named();
  narrow_to_models(store, inventory, named);
  for (const std::string& name : absent_models(store, inventory, named)) {
    inventory.findings.push_back(model_was_removed(name));
  }
  narrow_to_models(store, inventory, scope.models);
  if (scope.must_load) {
    note_revisions_without_weights(inventory);
  }
  if (scope.ignores_absent) {
    drop_absent_parts(inventory);
  }
}

Finding model_was_removed(const std::string& name) {
  return {FindingKind::unstable, ".", "the model was removed while it was being checked", {name}};
}

}  // namespace blobcheck::verify
