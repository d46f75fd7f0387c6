#pragma once

#include "stores/catalogue.h"
#include "stores/kind.h"

// What look-ups need besides, when they stand for the store of an owner's system service.
namespace blobcheck::stores {

// Where the service may use another store, it is a fault that these find no model.
void doubt_empty_stores(Lookups& lookups, const StoreKind& kind, const ServiceSetting& setting);

// Names the stores of running owners, and finds the service's too once it is set to another. The
// old one stays, since the server keeps it until it restarts.
void follow_service(Lookup& lookup, const StoreKind& kind, const ServiceSetting& setting);

}  // namespace blobcheck::stores
