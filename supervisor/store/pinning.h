// Keeps the files that a backup or an export has yet to read, and tells which those are.
#pragma once

#include <algorithm>

#include "base/event_loop.h"
#include "images/pins.h"

namespace splox {

// What the living results of Pin name. Only the event loop uses it.
inline std::multiset<images::Pins::Names> names_being_read;

// Whether a removal would free nothing yet, since a backup or an export holds the file.
inline bool IsBeingRead(const std::string& name) {
  return std::ranges::any_of(names_being_read,
                             [&](const auto& names) { return !names || names->contains(name); });
}

// The files stay while the result lives, even if they are removed meanwhile.
inline std::shared_ptr<void> Pin(EventLoop& loop, images::Pins& pins, images::Pins::Names names) {
  pins.Add(names);
  const auto listed = names_being_read.insert(names);
  return {nullptr, [&loop, &pins, listed, names = std::move(names)](void*) {
            names_being_read.erase(listed);
            loop.Detach(loop.OnThread([&pins, names] { pins.Release(names); }));
          }};
}

}  // namespace splox
