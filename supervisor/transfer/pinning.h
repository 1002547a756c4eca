#pragma once

#include "images/pins.h"
#include "jail/host/event_loop.h"

namespace splox {

// The files stay while the result lives, even if they are removed meanwhile.
inline std::shared_ptr<void> Pin(EventLoop& loop, images::Pins& pins, images::Pins::Names names) {
  pins.Add(names);
  return {nullptr, [&loop, &pins, names = std::move(names)](void*) {
            loop.Detach(loop.OnThread([&pins, names] { pins.Release(names); }));
          }};
}

}  // namespace splox
