// Adapts an imported image so that a sandbox can run on it.
#pragma once

#include "images/image.pb.h"
#include "images/unpack/draft.h"

namespace splox::images {

// Adds the account `user`, and the files by which a sandbox knows its name and its resolver.
void Fit(Draft& draft);

// Notes whether the image brings a home directory, and warns if it has no shell.
void Survey(const Draft& draft, Unpacked& found);

}  // namespace splox::images
