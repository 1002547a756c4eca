// Narrows a listing to what an agent's model is offered. Every request repeats the offer, so it has
// no tool that cannot work in the sandbox, and the short description of a tool that has one.
#pragma once

#include "supervisor/store/shares.h"
#include "supervisor/tools/listing.h"

namespace splox {

// A tool that the agent names after a "#" is always offered. Code can still call the others, and
// gets the error that says what is missing.
Task<Listing> OfferToModel(const Shares& shares, Run& run, Listing listing);

}  // namespace splox
