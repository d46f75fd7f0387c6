#pragma once

#include <string>
#include <vector>

#include <memory>
#include "domain/inventory.h"
#include "domain/report.h"
#include "repair/options.h"
#include "stores/store.h"

namespace blobcheck::advice {

// How the user ran blobcheck, as far as advised commands must repeat it.
struct Invocation {
  std::vector<std::string> options;
  std::vector<std::string> models;  // As typed; a store may have only some of them.
  // Another user may read the advice, in a log.
  bool is_read_by_others = false;
  bool is_of_one_shard = false;
  std::vector<std::string> repair_options;
  bool has_run_repair = false;
  bool has_protection_elsewhere = false;
  bool is_in_place = false;
  // The state directory has taken all that this run found, and some large blob was intact.
  bool has_left_stamps = false;
  bool is_offline = false;  // With `repair_options`, it would still be.
  bool allows_plain_http = false;
  bool may_go_online = false;  // It was offline only because nobody was there.
  bool has_asked_publishers = false;
  std::vector<std::string> publisher_options;  // --online, --repo and --insecure, as given.
  std::vector<net::Mirror> mirrors;
  std::shared_ptr<repair::OtherStores> other_stores;  // May be null.
};

// Gives the report its one course of action. Every step is safe to follow, in order.
void advise(StoreReport& report, const stores::Store& store, const Inventory& inventory,
            const Invocation& invocation);

}  // namespace blobcheck::advice
