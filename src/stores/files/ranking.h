#pragma once

#include "stores/files/listed_files.h"

namespace blobcheck::stores::files {

// Keeps the better of this digest and the one that the file has. First come the lists that `seal`
// did not write, then sidecars, and then what `seal` took from the file itself. Among equals, the
// better algorithm counts, and then the earlier offer.
//
// False if an equal has another digest of the same algorithm.
bool offer_digest(Builder& builder, ListedFiles& listed, const StorePath& path, ListedFile offered);

}  // namespace blobcheck::stores::files
