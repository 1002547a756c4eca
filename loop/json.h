#pragma once

#include "base/exact_json.h"

namespace splox::loop {
using namespace exact;
}
