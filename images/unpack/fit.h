// Adapts an imported image so that a sandbox can run on it.
#pragma once

#include "images/image.pb.h"
#include "images/unpack/draft.h"

namespace splox::images {

// Adds the account `user`, and the files by which a sandbox knows its name and its resolver.
// Unless it `keeps_accounts`, `user` takes the place of any account of that name or id.
void Fit(Draft& draft, bool keeps_accounts);

// Notes the image's accounts and whether it brings files for the home or /tmp, and warns if it has
// no shell.
void Survey(const Draft& draft, Unpacked& found);

}  // namespace splox::images
