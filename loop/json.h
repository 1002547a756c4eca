// Lets the loop use the names of base/exact_json.h without their namespace.
#pragma once

#include "base/exact_json.h"

namespace splox::loop {
using namespace exact;
}
