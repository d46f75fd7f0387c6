// Each lead names a project. The file is sought by its digest in that project's listing, then in
// the project's history, and only then compared with the versions that stand under its name. If no
// lead settles it, the hubs that can are asked for it by hash.
#include "origin/identifier.h"

#include <algorithm>

#include "base/text.h"
#include "formats/cursor.h"
#include "hash/sha256.h"
#include "net/source_failed.h"
#include "origin/comparison.h"
#include "verify/bounded_reader.h"
#include "verify/partial_digest.h"

namespace blobcheck::origin {
namespace {

using hubs::PublishedFile;
using hubs::PublishedFiles;

bool ends_with_names(std::string_view path, std::string_view names) {
  return path == names || (path.ends_with(names) && path[path.size() - names.size() - 1] == '/');
}

std::string extension_of(std::string_view name) {
  return lower_case(name.substr(name.rfind('.') + 1));
}

const PublishedFile* only_one(const PublishedFiles& files,
                              const std::function<bool(const PublishedFile&)>& test) {
  const auto first = std::ranges::find_if(files, test);
  return first != files.end() && std::none_of(first + 1, files.end(), test) ? &*first : nullptr;
}

// The published file that belongs at this path. Null if there is none.
const PublishedFile* counterpart(const PublishedFiles& files, const Lead& lead, const Path& path,
                                 bool is_model) {
  // The directory that the user named may be one inside the repo, which a longer name then shows.
  const PublishedFile* best = nullptr;
  const std::string& full = path.generic_string();
  for (const PublishedFile& file : files) {
    const bool fits =
        file.where.file == lead.where.file || (lead.top && ends_with_names(full, file.name) &&
                                               ends_with_names(file.name, lead.where.file));
    if (fits && (best == nullptr || file.name.size() > best->name.size())) {
      best = &file;
    }
  }
  if (best != nullptr || !is_model || lead.where.file.find('/') != std::string::npos) {
    return best;
  }
  // Downloaders drop the directories, and people rename what they download.
  const std::string name = path.filename().string();
  best = only_one(files, [&](const auto& file) { return ends_with_names(file.name, name); });
  if (best != nullptr || !lead.where.file.empty()) {
    return best;
  }
  return only_one(files,
                  [&](const auto& file) { return extension_of(file.name) == extension_of(name); });
}

}  // namespace

// For one file.
class Identifier::Search {
 public:
  Search(Identifier& identifier, const LocalFile& file)
      : identifier_(identifier),
        lookups_(identifier.lookups_),
        context_(identifier.engine_.context()),
        file_(file),
        path_(file.path.under(identifier.root_)) {}

  Identity run() && {
    // A lead may be stale, so a file that differs from it may be intact by another.
    std::optional<Identity> differing;
    const auto settles = [&](const std::optional<Identity>& identity) {
      if (identity && identity->result == Result::differs && !differing) {
        differing = identity;
      }
      return identity && (!differing || identity->result < Result::damaged);
    };
    for (const Lead& lead : identifier_.leads_.at(file_.path)) {
      if (auto identity = attempt(describe(lead.where), [&] { return follow(lead); });
          settles(identity)) {
        return *identity;
      }
    }
    for (const hubs::Hub& hub : hubs::all_hubs()) {
      if (hub.finds_by_hash && identifier_.sends_hash(file_) &&
          fallback_.result != Result::failed &&
          (!differing || differing->file->where.hub == hub.name)) {
        if (auto identity = attempt("its hash", [&] { return find_by_hash(hub); });
            settles(identity)) {
          return *identity;
        }
      }
    }
    if (differing) {
      return *differing;
    }
    if (fallback_.detail.empty()) {
      fallback_.detail =
          "no publisher was found for it. If you know its Hugging Face repo, add --repo ORG/NAME";
    }
    return fallback_;
  }

 private:
  std::optional<Identity> attempt(const std::string& subject,
                                  const std::function<std::optional<Identity>()>& search) {
    try {
      return search();
    } catch (const net::SourceFailed& failure) {
      if (fallback_.result != Result::failed) {
        // A repo that the user typed should exist.
        const bool is_unknown =
            failure.cause() == SourceFailure::lacks_blob && !identifier_.options_.repo;
        fallback_ = {is_unknown ? Result::unknown : Result::failed, std::nullopt,
                     fmt::format("{} could not be looked up: {}", subject, failure.message()),
                     failure.cause() == SourceFailure::needs_plain_http};
      }
    }
    return std::nullopt;
  }

  // A hub has only Git's SHA-1 of a small file.
  bool has_digest_of(const PublishedFile& published) {
    if (!file_.digest || !published.withheld.empty()) {
      return false;
    }
    if (published.digest.algorithm == file_.digest->algorithm) {
      return published.digest == file_.digest;
    }
    if (!file_.seen || file_.seen->info.size() != published.size) {
      return false;
    }
    const engine::Outcome outcome = identifier_.engine_.probe(path_, published.digest);
    if (outcome.status == engine::Outcome::Status::not_reached) {
      throw Stopped();
    }
    if (!outcome.info.is_unchanged(file_.seen->info) ||
        (!outcome.is_intact() && !outcome.evidence)) {
      throw engine::FileChanged();
    }
    return outcome.is_intact();
  }

  // Under any name, if it is a model.
  const PublishedFile* same_among(const PublishedFiles& files, const PublishedFile* named) {
    if (named != nullptr && has_digest_of(*named)) {
      return named;
    }
    const auto same = std::ranges::find_if(
        files, [&](const PublishedFile& one) { return file_.is_model() && has_digest_of(one); });
    return same == files.end() ? nullptr : &*same;
  }

  // A mirror may have no history, and a commit may have been removed.
  template <typename Question>
  static auto or_nothing(const Question& question) -> std::decay_t<decltype(question())> {
    try {
      return question();
    } catch (const net::SourceFailed& failure) {
      if (failure.cause() != SourceFailure::lacks_blob) {
        throw;
      }
      return {};
    }
  }

  std::optional<Identity> follow(Lead lead) {
    hubs::Publisher& publisher = lookups_.publisher(lead.where.hub);
    // Shards of two commits do not make a model.
    if (const auto older = identifier_.older_commits_.find(file_.path.parent());
        older != identifier_.older_commits_.end() && older->second.project == lead.where.project &&
        (!file_.digest || (file_.seen && file_.seen->info.size() == file_.seen->leading_zeros))) {
      lead.where.revision = older->second.revision;
    }
    const PublishedFiles& newest = publisher.files_of(lead.where);
    const PublishedFile* const named = counterpart(newest, lead, path_, file_.is_model());
    if (const PublishedFile* const same = same_among(newest, named)) {
      return Identity{Result::published, *same};
    }
    if (named != nullptr && !named->withheld.empty()) {
      throw net::SourceFailed(named->withheld, SourceFailure::wants_login);
    }
    if (!file_.digest || (named == nullptr && !file_.is_model())) {
      return named != nullptr ? std::optional(Identity{Result::damaged, *named}) : std::nullopt;
    }

    PublishedFiles versions;
    if (named != nullptr) {
      versions.push_back(*named);
    }
    if (auto identity = search_history(publisher, lead, versions)) {
      return identity;
    }
    if (versions.empty()) {
      fallback_.detail = fmt::format("{} has no such file", describe(lead.where));
      return compare_with_lookalikes(newest, false);
    }
    return compare(versions, true);
  }

  // Adds the other versions that it meets to `versions`.
  std::optional<Identity> search_history(hubs::Publisher& publisher, const Lead& lead,
                                         PublishedFiles& versions) {
    Provenance where = lead.where;
    for (const std::string& revision :
         or_nothing([&] { return publisher.earlier_revisions(lead.where); })) {
      where.revision = revision;
      const PublishedFiles* const files = or_nothing([&] { return &publisher.files_of(where); });
      if (files == nullptr) {
        continue;
      }
      const PublishedFile* const named = counterpart(*files, lead, path_, file_.is_model());
      if (const PublishedFile* const same = same_among(*files, named)) {
        if (file_.is_model()) {
          identifier_.older_commits_.emplace(file_.path.parent(), same->where);
        }
        return Identity{
            Result::outdated, *same,
            fmt::format("it is intact, as it was in {}. The publisher has since changed "
                        "or removed that file",
                        describe(same->where))};
      }
      if (named != nullptr && named->withheld.empty() &&
          std::ranges::count(versions, named->digest, &PublishedFile::digest) == 0) {
        versions.push_back(*named);
      }
    }
    return std::nullopt;
  }

  std::optional<Identity> compare(const PublishedFiles& versions, bool is_named) {
    if (!file_.seen) {
      return std::nullopt;
    }
    // That needs no download, for which Civitai may want a token.
    for (const PublishedFile& version : versions) {
      if (!version.tensor_data_hash.empty() &&
          tensor_data_hash().starts_with(version.tensor_data_hash)) {
        return edited(version);
      }
    }
    return compare_with(versions, is_named, file_, path_, lookups_, context_);
  }

  // For a file whose name says nothing. To differ from these means nothing either.
  std::optional<Identity> compare_with_lookalikes(PublishedFiles files, bool may_be_any_size) {
    if (!file_.seen) {
      return std::nullopt;
    }
    const std::uint64_t size =
        file_.seen->structure.declared_size.value_or(file_.seen->info.size());
    std::erase_if(files, [&](const PublishedFile& one) {
      const bool has_size =
          std::max(size, one.size) - std::min(size, one.size) <= (one.has_exact_size ? 0 : kKiB);
      return !one.withheld.empty() || extension_of(one.name) != extension_of(file_.path.name()) ||
             !(has_size || may_be_any_size);
    });
    auto identity = files.empty() ? std::nullopt : compare(files, false);
    return identity && identity->result != Result::differs ? identity : std::nullopt;
  }

  // Empty unless it is an intact safetensors file.
  const std::string& tensor_data_hash() {
    if (!tensor_data_hash_) {
      verify::BoundedReader reader(path_, false, context_);
      const auto offset = file_.format == ModelFormat::safetensors
                              ? verify::tensor_data_offset(reader)
                              : std::nullopt;
      tensor_data_hash_ = offset ? verify::sha256_of("", reader, *offset, context_.stop).hex : "";
    }
    return *tensor_data_hash_;
  }

  std::optional<Identity> find_by_hash(const hubs::Hub& hub) {
    constexpr std::size_t kAutoV3Digits = 12;
    constexpr std::size_t kAutoV1Digits = 8;
    constexpr ByteRange kAutoV1Range{kMiB, 64 * kKiB};
    hubs::Publisher& publisher = lookups_.publisher(hub.name);
    const PublishedFiles files = publisher.find_by_hash(file_.digest->hex);
    if (const PublishedFile* const same = same_among(files, nullptr)) {
      return Identity{Result::published, *same};
    }
    if (!file_.seen) {
      return std::nullopt;
    }
    if (const std::string& hex = tensor_data_hash(); !hex.empty()) {
      for (const PublishedFile& one : publisher.find_by_hash(hex.substr(0, kAutoV3Digits))) {
        if (!one.tensor_data_hash.empty() && hex.starts_with(one.tensor_data_hash)) {
          return edited(one);
        }
      }
    }
    if (file_.seen->info.size() < kAutoV1Range.end()) {
      return std::nullopt;
    }
    verify::BoundedReader reader(path_, false, context_);
    const Digest part = hash::sha256(formats::bytes_at(reader.bytes(file_.seen->info.size()),
                                                       kAutoV1Range.offset, kAutoV1Range.length));
    return compare_with_lookalikes(publisher.find_by_hash(part.hex.substr(0, kAutoV1Digits)),
                                   !file_.seen->structure.declared_size);
  }

  Identifier& identifier_;
  Lookups& lookups_;
  const engine::Context& context_;
  const LocalFile& file_;
  const Path path_;
  Identity fallback_;
  std::optional<std::string> tensor_data_hash_;
};

Identifier::Identifier(const Inventory& inventory, Options options, engine::Engine& engine)
    : root_(inventory.root),
      options_(std::move(options)),
      engine_(engine),
      finder_(inventory, engine.context().stop),
      lookups_(options_.network, engine.context()) {}

void Identifier::announce(const StorePath& path, const std::vector<Use>& uses,
                          const PlainFile* plain) {
  std::vector<Lead>& leads = leads_[path];
  if (options_.repo) {
    leads = {{.where = *options_.repo, .top = root_}};
    leads.front().where.file = path.text();
  } else {
    leads = finder_.leads_for(path, uses, plain);
  }
  // A later lead may never be needed, and then its hub need not hear of the file.
  for (const Lead& lead : std::span(leads).first(std::min<std::size_t>(leads.size(), 1))) {
    const Provenance project{lead.where.hub, lead.where.project, lead.where.revision};
    if (projects_.emplace(project.text() + lead.top.value_or("").string(), lead).second) {
      lookups_.ask_ahead([this, project] { lookups_.publisher(project.hub).files_of(project); });
    }
  }
}

bool Identifier::sends_hash(const LocalFile& file) const {
  return !options_.repo && file.may_send_hash && file.is_model() &&
         file.format != ModelFormat::tensor_data && file.digest &&
         file.digest->algorithm == Algorithm::sha256;
}

void Identifier::note_digest(const LocalFile& file) {
  for (const hubs::Hub& hub : hubs::all_hubs()) {
    if (hub.finds_by_hash && sends_hash(file) && leads_.at(file.path).empty()) {
      lookups_.ask_ahead(
          [this, &hub, hex = file.digest->hex] { lookups_.publisher(hub.name).find_by_hash(hex); });
    }
  }
}

std::vector<StorePath> Identifier::other_published_files() {
  lookups_.wait();
  std::vector<StorePath> others;
  for (const auto& [key, lead] : projects_) {
    try {
      for (const PublishedFile& file :
           lead.top ? lookups_.publisher(lead.where.hub).files_of(lead.where) : PublishedFiles()) {
        // As in `counterpart`, the top may stand for the first names of the file's path.
        for (std::size_t at = 0; at < file.name.size();
             at = std::min(file.name.find('/', at), file.name.size()) + 1) {
          const auto inner = StorePath::parse(std::string_view(file.name).substr(at));
          const Path full = inner.value_or(StorePath()).under(*lead.top);
          const auto path = StorePath::within(root_, full);
          if (inner && path && ends_with_names(full.generic_string(), file.name) &&
              !leads_.contains(*path) && platform::is_regular_file(full)) {
            leads_[*path] = {lead};
            leads_[*path].front().where.file = inner->text();
            others.push_back(*path);
          }
        }
      }
    } catch (const net::SourceFailed&) {
      // Each of the project's models reports that.
    }
  }
  return others;
}

Identity Identifier::identify(const LocalFile& file) {
  lookups_.wait();
  Identity identity;
  const auto failure =
      verify::failure_in([&] { identity = Search(*this, file).run(); }, file.path.under(root_), {});
  if (!failure) {
    return identity;
  }
  std::string cause = failure->obstacle ? failure->obstacle->error.text : failure->detail;
  return {Result::failed, std::nullopt,
          "it was not compared with its publisher's: " +
              (cause.empty() ? "the run ended first" : cause)};
}

std::string Identifier::hosts_note() const {
  const auto& hosts = lookups_.api().hosts_asked();
  return hosts.empty() ? ""
                       : fmt::format("Asked {} about these files.",
                                     join({hosts.begin(), hosts.end()}, " and "));
}

}  // namespace blobcheck::origin
