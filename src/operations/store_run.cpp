#include "operations/store_run.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/progress_bar.h"
#include "hash/sha256.h"
#include "platform/limits.h"
#include "platform/machine.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "repair/quarantine/set_aside.h"
#include "report/phrases.h"
#include "stores/catalogue.h"

namespace blobcheck::cli {
namespace {

struct OpenStore {
  InventorySource source;
  Inventory inventory;
};

engine::Settings settings_for(const Options& options) {
  engine::Settings settings{.jobs = options.jobs > 0 ? options.jobs : platform::usable_cpus(),
                            .quick = options.quick,
                            .from_disk = options.from_disk};
  if (!options.kernel.empty()) {
    settings.kernel = hash::find_kernel(options.kernel);
  }
  settings.max_age = options.max_age.value_or(settings.max_age);
  return settings;
}

std::optional<std::string> state_folder_for(const Options& options) {
  if (options.no_state) {
    return std::nullopt;
  }
  return options.state_dir.empty() ? state::default_state_folder() : options.state_dir;
}

// Reports of different releases get merged, so this rule must never change. With --host the user
// says who is who, and shards from several nodes must join.
std::string machine_for(const Options& options) {
  constexpr std::size_t kDigits = 12;
  const auto id = options.host.empty() ? platform::machine_id() : std::nullopt;
  return id ? hash::sha256("blobcheck machine " + *id).hex.substr(0, kDigits) : "";
}

bool may_hide_models(const Inventory& inventory) {
  return std::any_of(inventory.findings.begin(), inventory.findings.end(),
                     [&](const Finding& finding) { return inventory.may_hide_a_model(finding); });
}

[[noreturn]] void refuse_unknown_model(const std::string& name,
                                       const std::vector<OpenStore>& stores) {
  std::vector<std::string> places;
  std::vector<std::string> known;
  for (const OpenStore& store : stores) {
    places.push_back(store.inventory.root);
    for (const Model& model : store.inventory.models) {
      known.push_back(model.name);
    }
  }
  throw UsageError(fmt::format("there is no model '{}' in {}, which has {}", name,
                               report::some_of(places, 3),
                               known.empty() ? "none" : report::some_of(known, 12)));
}

// Drops the stores that have none of the models.
void keep_stores_with(const std::vector<std::string>& models, std::vector<OpenStore>& stores) {
  const auto may_have = [](const OpenStore& store, const std::string& name) {
    return verify::has_model(store.inventory, name) || may_hide_models(store.inventory);
  };
  for (const std::string& name : models) {
    if (std::none_of(stores.begin(), stores.end(),
                     [&](const OpenStore& store) { return may_have(store, name); })) {
      refuse_unknown_model(name, stores);
    }
  }
  std::erase_if(stores, [&](const OpenStore& store) {
    return !models.empty() &&
           std::none_of(models.begin(), models.end(),
                        [&](const std::string& name) { return may_have(store, name); });
  });
}

std::vector<OpenStore> open_stores(const Options& options) {
  std::vector<OpenStore> stores;
  for (const InventorySource& reader :
       stores::find_stores(options.stores, options.kind, options.all)) {
    InventorySource source = [reader] { return repair::with_quarantined_files(reader()); };
    Inventory inventory = source();
    stores.push_back({std::move(source), std::move(inventory)});
  }
  keep_stores_with(options.models, stores);
  return stores;
}

}  // namespace

Report audit_stores(const Options& options, const StoreWork& work) {
  const auto began = std::chrono::steady_clock::now();
  const engine::Settings settings = settings_for(options);
  Report report{.version = BLOBCHECK_VERSION,
                .kernel = std::string(settings.kernel->name),
                .started = platform::nanoseconds_since_1970() / kNanosPerSecond,
                .shard = options.shard,
                .only_models = options.models};
  engine::Pace pace(options.deadline, options.rate_limit, &platform::catch_interrupts());
  platform::Disk disk;
  Meter meter;
  const ProgressBar bar(meter, !options.quiet);
  const auto state_folder = state_folder_for(options);
  std::optional<std::string> state_problem;

  for (OpenStore& store : open_stores(options)) {
    std::optional<state::StoreState> state;
    if (state_folder) {
      state.emplace(*state_folder, store.inventory.root);
    }
    verify::Checker checker(std::move(store.inventory), store.source,
                            {options.models, options.shard},
                            {settings, disk, pace, meter, state ? &*state : nullptr});
    StoreReport& result = report.stores.emplace_back(work(checker));
    result.host = options.host.empty() ? platform::host_name() : options.host;
    result.machine = machine_for(options);
    if (checker.engine().direct_reads_were_refused()) {
      report.warnings.push_back(fmt::format(
          "the file system of {} refuses direct reads or answers them from its own cache, so its "
          "blobs may not have come from the disk",
          result.path));
    }
    if (state) {
      state->clear_out();
      state_problem = state_problem ? state_problem : state->first_problem();
    }
  }
  if (options.max_age && !options.quick) {
    report.warnings.emplace_back("--max-age has no effect without --quick");
  }
  if (state_problem) {
    report.warnings.push_back(*state_problem +
                              " (saved state only saves time; the verdict stands)");
  }
  report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  return report;
}

repair::Invocation invocation_of(const Options& options) {
  repair::Invocation invocation;
  const auto repeat = [&](const char* name, const std::string& value) {
    if (!value.empty()) {
      invocation.options.insert(invocation.options.end(), {name, value});
    }
  };
  repeat("--kind", options.kind);
  repeat("--state-dir", options.state_dir.empty() ? "" : platform::absolute_path(options.state_dir));
  if (options.no_state) {
    invocation.options.emplace_back("--no-state");
  }
  if (options.from_disk) {  // The cache may hide the damage from any other read.
    invocation.options.emplace_back("--from-disk");
  }
  invocation.models = options.models;
  return invocation;
}

}  // namespace blobcheck::cli
