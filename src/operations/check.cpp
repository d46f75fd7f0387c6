#include "operations/check.h"

#include "operations/store_run.h"
#include "platform/error.h"
#include "platform/paths.h"
#include "repair/protection/protect.h"
#include "repair/quarantine/earlier_moves.h"
#include "repair/quarantine/set_aside.h"
#include "repair/store_repair.h"

namespace blobcheck::operations {
namespace {

repair::Unrepaired fate_of_damage(const Request& request) {
  if (!request.quarantine) {
    return repair::Unrepaired::stay;
  }
  return request.is_unattended ? repair::Unrepaired::go_if_harmless
                               : repair::Unrepaired::go_to_quarantine;
}

repair::RepairOptions with_sources_checked(repair::RepairOptions options) {
  // A backup drive that is not mounted must not keep a server from starting.
  std::erase_if(options.from, [&](const Path& source) {
    return options.is_unattended && !platform::info_if_known(source);
  });
  for (Path& source : options.from) {
    try {
      if (!platform::info_of(source)) {
        throw BadRequest(fmt::format("--from: {} does not exist", source));
      }
    } catch (const platform::Error& error) {
      throw BadRequest("--from: " + error.message());
    }
    source = platform::absolute_path(source);
  }
  return options;
}

Report check_and_protect(const Runtime& runtime, const Request& request, const Call& call,
                         const std::optional<repair::ProtectOptions>& protection) {
  StoreWork work{.invocation = invocation_of(request),
                 .only_looks = !request.quarantine && !protection};
  if (protection && protection->to) {
    work.record_directories = {*protection->to};
  }
  work.run = [protection, fate = fate_of_damage(request)](const verify::CheckContext& context,
                                                          verify::Observations known) {
    verify::CheckResult checked = verify::check(context, std::move(known));
    repair::point_out_quarantined(checked.report, *checked.inventory);
    if (protection) {
      repair::protect_store(context, checked, *protection);
    }
    repair::StoreLock lock(*checked.inventory, context.stop());
    repair::set_damage_aside(context, checked, {}, fate, lock);
    return checked;
  };
  Supervisor supervisor(runtime, call);
  return run_on_stores(runtime, supervisor, request, work);
}

}  // namespace

Report check(const Runtime& runtime, const Request& request, const Call& call) {
  return check_and_protect(runtime, request, call, std::nullopt);
}

Report protect(const Runtime& runtime, const Request& request, const Call& call) {
  return check_and_protect(runtime, request, call, request.protect);
}

Report repair(const Runtime& runtime, const Request& request, const Call& call) {
  Request repairing = request;
  repairing.repairs = true;
  repairing.repair.is_unattended = request.is_unattended;
  Supervisor supervisor(runtime, call);
  // If a source hangs, the call is given up by now, and no store is begun.
  const repair::RepairOptions options =
      supervisor.run([given = repairing.repair] { return with_sources_checked(given); })
          .value_or(repairing.repair);
  const auto run = [options, fate = fate_of_damage(request)](const verify::CheckContext& context,
                                                             verify::Observations known) {
    return repair::repair_store(context, std::move(known), {}, options, fate);
  };
  return run_on_stores(runtime, supervisor, request, {run, invocation_of(repairing), options.from});
}

}  // namespace blobcheck::operations
